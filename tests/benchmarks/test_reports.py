import json
from itertools import product

import pytest
from pydantic_core import to_json

import omiparity as op
from omiparity.core.results import record_path
from tests.benchmarks.conftest import command
from tests.study.cohorts import write_study

TABLE = "Reports"
METHODS = ["py:kmeans", "py:prcomp+py:kmeans", "py:pam", "py:hclust"]
# Patients, values of k, and copies of the data set.
STUDIES = {"tiny": (40, 1, 1), "usual": (600, 10, 5), "10×": (600, 10, 50)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Runs one data set with one seed, once for each size."""
    done = {}

    def run(n, n_ks):
        if (n, n_ks) not in done:
            folder = tmp_path_factory.mktemp("report")
            dataset = f'[[datasets]]\nname = "c"\ngenerator = "multiview"\nparams.n_samples = {n}\n'
            ks = list(range(2, 2 + n_ks))
            methods = "".join(f'[[methods]]\nname = "{one}"\ngrid.k = {ks}\n' for one in METHODS)
            done[n, n_ks] = op.run(write_study(folder, methods, "", dataset), folder / "out")
        return done[n, n_ks]

    return run


def copied(results, folder, n_copies):
    """The folder of a study with five seeds on each of several data sets, all alike."""
    names = [f"c{number}" for number in range(-(-n_copies // 5))]
    places, keys = list(product(names, range(1, 6)))[:n_copies], []
    (folder / "tasks").mkdir()
    records = [
        json.loads(record_path(results.folder, one.key).read_bytes()) for one in results.records
    ]
    for number, ((name, seed), record) in enumerate(product(places, records)):
        keys.append(f"{number:032x}")
        copy = record | {"key": keys[-1], "dataset": name, "seed": seed}
        record_path(folder, keys[-1]).write_bytes(to_json(copy))
    datasets = dict.fromkeys(names, results.manifest["datasets"]["c"])
    comparison = {
        table: [row | {"dataset": name} for name in names for row in rows]
        if rows and "dataset" in rows[0]
        else rows
        for table, rows in results.comparison.items()
    }
    manifest = results.manifest | {"tasks": keys, "datasets": datasets}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "comparison.json").write_text(json.dumps(comparison))
    return len(keys)


@pytest.fixture(scope="module", params=STUDIES)
def stored(request, study, tmp_path_factory):
    n, n_ks, n_copies = STUDIES[request.param]
    folder = tmp_path_factory.mktemp("copies")
    return folder, f"{copied(study(n, n_ks), folder, n_copies):,} results, {n} patients"


@pytest.mark.parametrize("options", [[], ["--export"]], ids=["page", "export"])
def test_command(race, stored, options):
    folder, size = stored
    work = f"`{' '.join(['omiparity report', *options])}`"
    race(work, lambda: command("report", folder, *options), goal=30.0, memory=False, column=size)
    assert (folder / "report.html").stat().st_size < 15e6


def test_reading(race, stored):
    folder, size = stored
    assert race("`op.read_results`", lambda: op.read_results(folder), column=size).passed
