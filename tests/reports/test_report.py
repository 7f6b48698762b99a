import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

from omiparity.cli import main
from omiparity.reports.figures.result import result_data
from omiparity.reports.headlines import headlines
from tests.reports.names import DATASET, METHOD, VARIABLE

# One worker builds the study that these tests share.
pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def exported(results):
    done = CliRunner().invoke(main, ["report", str(results.folder), "--export", "--result", "2"])
    assert done.exit_code == 0, done.output
    return results.folder / "export"


def test_the_page_shows_names_as_text_sorts_filters_and_draws(page, results):
    assert page.inner_text("h1") == METHOD
    assert "5 of 25 failed" in page.inner_text("#findings").replace(" runs", "")
    assert "between 1 and the 45 rows" in page.inner_text("#failures")

    def stabilities():
        column = page.locator("#table-results th").all_inner_texts().index("Stability") + 1
        return page.locator(f"#table-results tr:visible td:nth-child({column})").all_inner_texts()

    expected = [f"{value:.3f}" for value in sorted(results.scores["stability"].dropna())]
    page.click("#table-results th:has-text('Stability')")
    assert stabilities() == expected + ["–"] * 5
    page.click("#table-results th:has-text('Stability')")
    assert stabilities() == expected[::-1] + ["–"] * 5
    page.fill("#filter", "prcomp k=3")
    assert len(stabilities()) == 5
    page.fill("#filter", "")

    for row, last in ((0, "Dendrogram"), (4, "Embedding")):
        page.click(f"#table-results tr[data-row='{row}']")
        page.wait_for_selector(f"#shown[data-row='{row}'] .vega-embed")
        drawn = " ".join(page.locator("#shown svg").all_text_contents())
        assert all(title in drawn for title in ("Kaplan–Meier", "At risk", "Consensus", last))
        assert DATASET in page.inner_text("#shown h3")
        assert VARIABLE in page.inner_text("#shown .tables")


def test_the_report_is_rebuilt_from_stored_results_alone(results, tmp_path):
    copy = shutil.copytree(results.folder, tmp_path / "moved")
    (copy / "report.html").unlink()
    assert CliRunner().invoke(main, ["report", str(copy)]).exit_code == 0
    assert (copy / "report.html").read_bytes() == (results.folder / "report.html").read_bytes()


def test_five_copies_of_a_cohort_count_once(results):
    assert set(results.table("mean_ranks")["n_datasets"]) == {1}
    assert "b share 45 samples" in dict(headlines(results))["Cohorts"]


def test_curves_and_numbers_at_risk_follow_from_the_patients(results):
    record = results.records[1]
    survival = pd.read_csv(results.folder.parent / "survival.csv", index_col=0)["time"]
    data = result_data(record)["survival"]["datasets"]
    for steps, at_risk in zip(data["steps"], data["at_risk"], strict=True):
        times = survival[record.labels_by_id() == int(steps["cluster"])]
        assert at_risk["n"] == [(times >= tick).sum() for tick in at_risk["time"]]
        # Nobody is censored, so the curve falls by one patient's share at each death.
        assert steps["time"][1:-1] == pytest.approx(sorted(times), abs=0.006)
        shares = [1 - dead / len(times) for dead in range(len(times) + 1)]
        assert steps["alive"][:-1] == pytest.approx(shares, abs=0.0006)


def test_spreadsheets_get_text_and_files_stay_in_the_folder(results, exported):
    for path in (results.folder / "scores.csv", exported / "results.csv"):
        assert f"'{METHOD}" in set(pd.read_csv(path).rename(columns=str.lower)["method"])
    assert len(list((results.folder / "labels").glob("*.csv"))) == 5


def test_figures_export_with_their_text(exported):
    drawing = ElementTree.parse(exported / "mean-rank-stability.svg")
    assert any(text.startswith(METHOD[:25]) for text in drawing.getroot().itertext())
    assert (exported / "result-2-survival.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_shows_the_names(exported):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all-tables.tex"]
    done = subprocess.run(command, cwd=exported, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-1000:]
    assert r"5{\%}" in (exported / "leaderboard.tex").read_text()
