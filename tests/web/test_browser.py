"""From upload to download, with a real server and a real browser."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tests.study.cohorts import write_cohort
from tests.support import blobs
from tests.web.support import Server, has_ended, until

MARKUP = "<img src=x onerror=alert(1)>'\"</script>"


def download(page, label):
    with page.expect_download() as arriving:
        page.get_by_role("link", name=label, exact=True).click()
    return arriving.value.path()


def choose(page, label, option):
    with page.expect_navigation():
        page.locator(f"select[name={label}]").select_option(label=option)
    page.wait_for_selector("#projection .mark-symbol.role-mark path")


def points(page, attribute):
    found = page.locator("#projection .mark-symbol.role-mark path")
    return found.evaluate_all(f"all => all.map(one => one.getAttribute('{attribute}'))")


def omiparity(*arguments):
    command = [sys.executable, "-m", "omiparity", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_a_job_goes_from_upload_to_download_across_a_kill(tmp_path, page, smtp):
    write_cohort(tmp_path)
    for name in ("rna", "protein", "survival", "clinical"):
        table = pd.read_csv(tmp_path / f"{name}.csv", index_col=0)
        table.rename(index={"p000": MARKUP}, columns={"grade": MARKUP}).to_csv(
            tmp_path / f"{name}.csv"
        )
    (tmp_path / "bad.csv").write_text("id,time,event\np001,-4,1\np002,3,0\n")
    options = "--workers", "1", "--smtp-host", "127.0.0.1", "--smtp-port", str(smtp.port)

    with Server(tmp_path / "served", *options) as server:
        page.goto(server.address)
        page.set_input_files("[name=tables]", [tmp_path / "rna.csv", tmp_path / "protein.csv"])
        page.set_input_files("[name=survival]", tmp_path / "bad.csv")
        page.set_input_files("[name=clinical]", tmp_path / "clinical.csv")
        typed = {"py:rmkl-lpp.neighbours": "8", "py:rmkl-lpp.k": "3", "subsamples": "0"}
        typed |= {"title": MARKUP, "seed": "7", "email": "ada@example.org"}
        for name, value in typed.items():
            page.fill(f"[name='{name}']", value)
        page.click("text=Read the data")
        assert "bad.csv" in page.inner_text("#field-survival .error")
        assert {name: page.input_value(f"[name='{name}']") for name in typed} == typed

        page.set_input_files("[name=survival]", tmp_path / "survival.csv")
        page.click("text=Read the data")
        assert "45 samples × 8 columns" in page.inner_text(".read:has-text('View rna')")
        assert page.inner_text(".read td") == page.inner_text("h1") == MARKUP
        page.click("text=Start the job")
        page.goto("about:blank")
        (job,) = (tmp_path / "served/jobs").glob("*/job.json")
        until(lambda: (job.parent / "results").exists())
        started = server.descendants()
        server.process.kill()
    until(lambda: all(map(has_ended, started)), 30)
    assert json.loads(job.read_text())["state"] == "running"
    assert not (job.parent / "results/manifest.json").exists()

    with Server(tmp_path / "served", *options) as server:
        ((recipients, mail),) = until(lambda: smtp.handler)
        assert recipients == ["ada@example.org"]
        assert mail["Subject"] == f"omiparity job {job.parent.name} has finished"
        page.goto(server.address)
        page.click("text=History")
        page.get_by_role("link", name=MARKUP).click()
        page.wait_for_selector("#projection .mark-symbol.role-mark path")
        assert len(points(page, "fill")) == 45
        assert len(set(points(page, "fill"))) == 3
        assert page.frame_locator("iframe").locator("h1").inner_text() == MARKUP
        clusters = pd.read_csv(download(page, "Cluster file"), index_col="id")
        axes = pd.read_csv(download(page, "Coordinate file"), index_col="id")
        (tmp_path / "study.toml").write_bytes(download(page, "Study file").read_bytes())

        choose(page, "colour", MARKUP)
        legend = page.locator("#projection .role-legend text").all_text_contents()
        assert legend[:3] == ["high", "low", "mid"]
        choose(page, "dims", "3")
        before = points(page, "transform")
        page.fill("[name=turn]", "120")
        until(lambda: points(page, "transform") != before, 30)
        page.click("text=Delete")
        page.wait_for_selector("text=There are no jobs yet")
    assert not job.parent.exists()

    # The downloaded study runs beside the user's own files.
    omiparity("run", tmp_path / "study.toml", "--out", tmp_path / "out", "--workers", "1")
    expected = pd.read_csv(tmp_path / "out/labels/cohort.csv", index_col="id")
    assert list(expected) == ["py:rmkl-lpp k=3 neighbours=8 seed=7"]
    assert clusters["cluster"].to_dict() == expected.iloc[:, 0].to_dict()
    assert pd.crosstab(clusters["cluster"], np.arange(45) % 3).max().tolist() == [15] * 3
    (record,) = (json.loads(one.read_text()) for one in (tmp_path / "out/tasks").iterdir())
    assert list(axes.index) == record["ids"]
    np.testing.assert_allclose(axes, record["embedding"], rtol=1e-12, atol=1e-15)


@pytest.mark.exhaustive
def test_kernels_and_the_bundled_cohort(tmp_path, page):
    for name, seed in (("rna", 0), ("protein", 1)):
        x = blobs(45, 8, spread=4, seed=seed)
        savemat(tmp_path / f"{name}.mat", {"K": x @ x.T})
    (tmp_path / "ids.txt").write_text("".join(f"p{row}\n" for row in range(45)))
    (tmp_path / "large.csv").write_bytes(b"0" * 10**6)
    with Server(tmp_path / "served", "--max-upload", "1") as server:
        page.goto(server.address)
        page.set_input_files("[name=tables]", tmp_path / "large.csv")
        page.click("text=Read the data")
        assert "1 MB in all" in page.inner_text("#status")
        page.set_input_files("[name=tables]", [])
        page.set_input_files("[name=kernels]", [tmp_path / "rna.mat", tmp_path / "protein.mat"])
        page.set_input_files("[name=ids]", tmp_path / "ids.txt")
        page.fill("[name='py:rmkl-lpp.neighbours']", "8")
        page.fill("[name=subsamples]", "2")
        page.click("text=Read the data")
        page.click("text=Start the job")
        clusters = pd.read_csv(download(page, "Cluster file"))
        assert list(clusters["id"]) == [f"p{row}" for row in range(45)]
        assert pd.crosstab(clusters["cluster"], np.arange(45) % 3).max().tolist() == [15] * 3

        page.click("text=New job")
        page.click("text=Other methods")
        page.check("[name='method.py:kmeans']")
        page.fill("[name='py:kmeans.k']", "4")
        page.fill("[name=subsamples]", "2")
        page.click("button:text('Use the bundled cohort')")
        page.click("text=Start the job")
        page.wait_for_selector("#projection svg")
        choose(page, "row", "py:kmeans k=4 seed=1")
        assert len(set(points(page, "fill"))) == 4
        assert "principal components" in page.inner_text("figcaption")
        report = page.frame_locator("iframe")
        page.locator("iframe").scroll_into_view_if_needed()
        report.get_by_role("link", name="Methods", exact=True).click()
        report.locator("#table-results tr:has-text('py:kmeans')").click()
        report.locator("#shown h3:has-text('py:kmeans')").wait_for()
        report.locator("#table-results tr:has-text('py:rmkl-lpp')").click()
        report.locator("#shown h3:has-text('py:rmkl-lpp')").wait_for()
