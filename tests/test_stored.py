"""What an earlier release stored must open whole."""

import shutil
from pathlib import Path

import omiparity as op
from omiparity.reports.page import write_report


def test_results_of_format_version_1(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored" / "results-1", tmp_path / "results")
    results = op.read_results(folder)
    expected = op.fit("py:hclust", op.datasets.load("acc"), k=3, method="ward.D2")
    assert results.records[0].labels == expected.labels.tolist()
    assert list(results.parity["verdict"]) == ["equivalent"]
    write_report(results, folder / "report.html")
    assert "Kaplan–Meier curves" in (folder / "report.html").read_text(encoding="utf-8")
