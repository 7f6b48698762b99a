import subprocess
import sys
import time
from itertools import count, product
from pathlib import Path

import pandas as pd
import pytest

import omiparity as op
from omiparity.adapters.r.session import Call, session_for
from omiparity.study.runner import Progress
from tests.benchmarks.conftest import LIMITS
from tests.study.cohorts import write_study
from tests.support import data_folder, real_table

R_STUDY = Path(__file__).with_name("study.R")


def command(*arguments):
    whole = [sys.executable, "-P", "-m", "omiparity", *map(str, arguments)]
    return subprocess.run(whole, capture_output=True, check=True)


@pytest.fixture
def fresh(tmp_path):
    """A new results folder for each call."""
    numbers = count()
    return lambda: tmp_path / f"out{next(numbers)}"


def test_start_up(within):
    assert b"Usage" in within("`omiparity --help`", lambda: command("--help"), 0.3).stdout


@pytest.mark.live_r
def test_demo(within, fresh):
    done = within("`omiparity demo`, compiled", lambda: command("demo", "--out", fresh()), 30)
    assert b"identical" in done.stdout


def test_overhead_and_a_cached_rerun(within, tmp_path, request):
    methods = '[[methods]]\nname = "py:prcomp"'
    study = write_study(tmp_path, methods, f"seeds = {list(range(2000))}")
    ends = []

    class Clock(Progress):
        def advance(self, done, total):
            ends.append(time.perf_counter())

    results = op.run(study, tmp_path / "out", workers=1, progress=Clock())
    each = (ends[-1] - ends[1]) / 1999 - results.scores["seconds"].mean()
    request.config.stash.setdefault(LIMITS, []).append(("Overhead of a task", each, 0.01))
    rerun = within(
        "Cached rerun, 2,000 tasks", lambda: command("run", study, "--out", results.folder), 3
    )
    assert b"2000 of 2000 tasks are stored" in rerun.stderr


def test_a_report_of_2000_results(within, tmp_path):
    sets = "".join(
        f'[[datasets]]\nname = "c{seed}"\ngenerator = "multiview"\n'
        f"params = {{ n_samples = 600, seed = {seed} }}\n"
        for seed in range(10)
    )
    names = ["py:kmeans", "py:prcomp+py:kmeans", "py:pam", "py:hclust"]
    methods = "".join(
        f'[[methods]]\nname = "{name}"\ngrid.k = {list(range(2, 12))}\n' for name in names
    )
    study = write_study(tmp_path, methods, "seeds = [1, 2, 3, 4, 5]", sets)
    results = op.run(study, tmp_path / "out")
    within("`omiparity report`, 2,000 results", lambda: command("report", results.folder), 30)
    megabytes = (results.folder / "report.html").stat().st_size / 1e6
    print(f"report.html has {megabytes:.1f} MB")
    assert len(results.records) == 2000
    assert megabytes < 15


@pytest.mark.live_r("fpc", "survival")
def test_a_study_beside_plain_r(race, tmp_path, fresh):
    """R would take a quarter of an hour, so its time is extended from shorter runs."""
    cohort, ks, seeds, n_resamples = "tcga_brca_jive", range(2, 7), [1, 2, 3], 10_000
    folder = data_folder() / cohort
    dataset = f"""[[datasets]]
        name = "breast"
        views.rna = "{folder}/expression.csv.gz"
        survival = "{folder}/survival.csv.gz"
        clinical = "{folder}/clinical.csv.gz"
    """
    methods = "".join(
        f'[[methods]]\nname = "py:{name}"\nparams.{params}\ngrid.k = {list(ks)}\n'
        for name, params in (("hclust", 'method = "ward.D2"'), ("kmeans", "nstart = 10"))
    )
    scores = f"[scores]\nn_resamples = {n_resamples}\nn_subsamples = 20"
    study = write_study(tmp_path, methods, f"seeds = {seeds}", dataset, scores)
    details = op.run(study, fresh()).records[0].details
    tested = [row["variable"] for row in details["enrichment"] if not row["skipped"]]
    x, survival, clinical = (
        real_table(f"{cohort}/{name}") for name in ("expression", "survival", "clinical")
    )
    tasks = pd.DataFrame(product(["hclust", "kmeans"], ks, seeds), columns=["method", "k", "seed"])
    data = [x.to_numpy(), *survival.loc[x.index].to_numpy().T, clinical.loc[x.index, tested], tasks]

    def r_seconds(permutations, subsamples):
        arguments = [*data, permutations, subsamples]
        call = Call(function="study", args=arguments, scripts=[R_STUDY], packages=["fpc"])
        return session_for(["fpc"]).call(call).seconds

    bare = r_seconds(1, 0)
    permuting, refitting = r_seconds(201, 0) - bare, r_seconds(1, 4) - bare
    peers = {"R": bare + permuting * (n_resamples - 1) / 200 + refitting * 20 / 4}
    work = f"`op.run`: 30 tasks on {len(x)} patients, 10⁴ permutations, 20 subsamples"
    assert race(work, lambda: op.run(study, fresh()), peers, ("R", 100)).passed
