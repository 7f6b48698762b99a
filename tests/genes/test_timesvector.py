import gzip
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import silhouette_samples

import omiparity as op
from omiparity.adapters.methods.timesvector.geometry import silhouettes, unit
from omiparity.cli import main
from tests.support import data_folder, real_table

exhaustive = pytest.mark.exhaustive


def planted(**params):
    return op.datasets.generate("timecourse", **params)


def analyse(x, **params):
    return op.fit("py:timesvector", x, **{"seed": 1, "method": "pclust"} | params)


def command(*args):
    return CliRunner().invoke(main, ["timesvector", *map(str, args)])


def assert_recovered(data, fit):
    truth, found = data.clinical["type"].replace("flat", "NEP").to_numpy(), fit.values["gene_type"]
    for kind in set(truth):
        assert (truth[found == kind] == kind).mean() >= 0.9, f"precision of {kind}"
        assert (found[truth == kind] == kind).mean() >= 0.9, f"recall of {kind}"
    odd = pd.Series(fit.values["cluster_odd_condition"], fit.values["cluster_id"])[fit.labels]
    both = (truth == "ODEP") & (found == "ODEP")
    assert odd[both].tolist() == data.clinical["odd_condition"][both].tolist()


@pytest.fixture(scope="module")
def small():
    return planted(dep=1, odep=1, sep=1, n_flat=50, n_times=4).joined()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=exhaustive) for seed in (1, 2, 3))])
@pytest.mark.parametrize(
    ("params", "k"),
    [
        ({}, 40),
        pytest.param({}, None, marks=exhaustive),
        pytest.param({}, 13, marks=exhaustive),
        pytest.param({}, "auto", marks=exhaustive),
        pytest.param({"noise": 0.4}, 40, marks=exhaustive),
        pytest.param({"n_conditions": 5, "n_times": 4}, 40, marks=exhaustive),
        pytest.param({"n_conditions": 2, "odep": 0}, 40, marks=exhaustive),
    ],
)
def test_planted_classes_are_recovered(params, k, seed):
    data = planted(seed=seed, **params)
    assert_recovered(data, analyse(data, k=k, seed=seed, method="genetic"))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(one, marks=exhaustive) for one in range(1, 10))]
)
@pytest.mark.parametrize("noise", [pytest.param(0.15, marks=exhaustive), 0.5, 1.0])
def test_no_dep_where_conditions_do_not_differ(noise, seed):
    fit = analyse(planted(dep=0, odep=0, noise=noise, seed=seed), k=60, seed=seed, method="genetic")
    assert not {"DEP", "ODEP"} & set(fit.values["cluster_type"])


@exhaustive
def test_no_dep_in_yeast_with_shuffled_strains():
    courses = real_table("yeast_gse11651/expression").to_numpy()[::3].reshape(-1, 5, 3)
    rng = np.random.default_rng(0)
    shuffled = np.array([rng.permutation(gene).ravel() for gene in courses])
    kinds = set(analyse(shuffled, conditions=5, k=120).values["cluster_type"])
    assert "SEP" in kinds
    assert not {"DEP", "ODEP"} & kinds


def test_a_given_partition_has_scores_and_no_pvalues():
    data = planted()
    fit = analyse(data, clusters=3 * pd.factorize(data.classes)[0] + 2)
    assert_recovered(data, fit)
    assert fit.values["cluster_id"].tolist() == list(range(2, 39, 3))
    assert "cluster_score" in fit.values
    assert not {"cluster_pvalue", "cluster_adjusted"} & fit.values.keys()


def test_the_clusters_are_those_of_skmeans_and_k_is_chosen_by_silhouette(small):
    fit = analyse(small, k="auto", k_max=8, rules="original")
    assert fit.values["k"] == 4
    plain = op.fit("py:skmeans", small, k=4, seed=1, method="pclust")
    np.testing.assert_array_equal(fit.values["before_rescue"], plain.labels)
    np.testing.assert_allclose(fit.values["prototypes"], plain.values["prototypes"])
    total = fit.values["cluster_tightness"] @ fit.values["cluster_size_before_rescue"]
    assert total == pytest.approx(plain.values["value"])


def test_replicates_are_averaged_in_any_order(small):
    both = pd.concat([(small * 0.5).add_suffix("_a"), (small * 1.5).add_suffix("_b")], axis=1)
    order = sorted(both, key=lambda name: (-int(name[3]), name))
    once, twice = (analyse(x, k=4).values for x in (small, both[order]))
    np.testing.assert_allclose(once["prototypes"], twice["prototypes"])
    assert twice["times"].tolist() == ["1", "2", "3", "4"]


@given(st.integers(0, 10**6))
def test_silhouettes_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    x, labels = rng.random((20, 4)), np.unique(rng.integers(0, 8, 20), return_inverse=True)[1]
    expected = silhouette_samples(x, labels, metric="cosine")
    np.testing.assert_allclose(silhouettes(unit(x), labels), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("spoil", "params", "cause"),
    [
        (lambda x: x.drop(columns="c2_3"), {}, "time point is missing.*c2 at 3"),
        (lambda x: x.mul(x.index != "gene007", axis=0), {}, "zero throughout.*gene007"),
        (lambda x: np.log(x / 300), {}, "negative values"),
        (lambda x: x.rename(columns={"c1_1": "c11"}), {}, "'c11' must be named"),
        (lambda x: x, {"conditions": 4}, "3 conditions.*must be 4"),
        (lambda x: x.to_numpy(), {}, "number of conditions"),
        (lambda x: x, {"clusters": [1, 2]}, "one for each gene"),
        (lambda x: x, {"rules": "original", "alpha": 0.1}, "no effect"),
    ],
)
def test_bad_input(small, spoil, params, cause):
    with pytest.raises(op.InputError, match=cause):
        analyse(spoil(small), **params)


def test_the_command_accounts_for_every_gene_and_reads_its_own_clusters(small, tmp_path):
    genes, out = tmp_path / "genes.txt", tmp_path / "out"
    named = small.rename(lambda gene: f"x{gene}").rename_axis("GeneID")
    genes.write_text(named.to_csv(sep="\t").replace("\n", "\t\n"))
    result = command("-g", genes, "-c", 3, "-t", 4, "-d", "m", "-k", 4, "-o", out, "--json")
    assert result.exit_code == 0, result.output
    types = json.loads(result.stdout)["types"]
    assert types == {kind: {"clusters": 1, "genes": 50} for kind in ("DEP", "ODEP", "SEP", "NEP")}
    listed = pd.concat(pd.read_csv(path, sep="\t") for path in out.glob("*_genes.dat"))
    assert sorted(listed["GeneID"]) == sorted(named.index)
    assert (out / "plots" / "ODEP-1.pdf").read_bytes().startswith(b"%PDF")
    assert "not empty" in command("-g", genes, "-o", out).output

    again = ("-g", genes, "--clusters", out / "K4.cluster", "--no-plots", "-o")
    assert command(*again, tmp_path / "again").exit_code == 0
    table = pd.read_csv(tmp_path / "again" / "DEP_clusters.dat", sep="\t")
    assert list(table) == ["Clid", "Type", "GeneCount", "Score", "OddCondition"]
    named.iloc[1:].to_csv(genes, sep="\t")
    assert "no expression: xgene001" in command(*again, tmp_path / "third").output


def test_the_original_rules_give_the_stored_yeast_run(tmp_path):
    folder = data_folder() / "yeast_gse11651"
    result = command(
        *("-g", folder / "expression.csv.gz", "-c", 5, "-t", 3, "-d", "n", "-k", 120),
        *("--clusters", folder / "timesvector_k120_clusters.csv.gz"),
        *("--rules", "original", "--no-plots", "-o", tmp_path),
    )
    assert result.exit_code == 0, result.output

    def both(name):
        stored = (folder / "timesvector_k120_raw" / f"{name}.gz").read_bytes()
        return (tmp_path / name).read_text().splitlines(), gzip.decompress(
            stored
        ).decode().splitlines()

    for name, n_lines in (("DEP_clusters.dat", 47), ("SEP_clusters.dat", 2)):
        ours, theirs = both(name)
        assert ours == theirs
        assert len(ours) == n_lines
    for name in ("DEP_genes.dat", "SEP_genes.dat"):
        ours, theirs = both(name)
        assert sorted(ours) == sorted(theirs)
    ours, theirs = map(np.loadtxt, both("mi_result.txt"))
    np.testing.assert_allclose(ours[:, :3], theirs[:, :3], rtol=0, atol=1e-8)
    ours, theirs = (np.loadtxt(lines[1:]) for lines in both("K120.prototype"))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)
