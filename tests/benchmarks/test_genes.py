import gzip
import time
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from tests.support import data_folder, real_table

TABLE = "Genes"
SAMPLED = 2  # clusters that goatools is timed on; it tests every term for each, so each costs alike


@cache
def skmeans_seconds(every, k):
    x = real_table("yeast_gse11651/expression").iloc[::every]
    return float(op.fit("r:skmeans", x, k=k, seed=1).seconds)


@pytest.mark.live_r("skmeans")
@pytest.mark.parametrize(("every", "k"), [(10, 20), (1, 120)])
@pytest.mark.parametrize(("rules", "ratio"), [("original", 10), ("corrected", 0.34)])
def test_timesvector(race, rules, ratio, every, k):
    x = real_table("yeast_gse11651/expression").iloc[::every]
    found = race(
        f"TimesVector, {rules} rules, {len(x):,} × 15, K {k}",
        lambda: op.fit("py:timesvector", x, k=k, rules=rules, data_type="n", seed=1),
        {"R's skmeans alone": skmeans_seconds(every, k)},
        ("R's skmeans alone", ratio),
    )
    assert found.values["k"] == k


def ontology_files():
    return [data_folder() / "gene_ontology" / name for name in ("go.obo.gz", "human_direct.gmt.gz")]


@pytest.fixture(scope="module")
def annotations():
    return op.read_annotations(*ontology_files())


@pytest.fixture(scope="module")
def read_dag(tmp_path_factory):
    from goatools.obo_parser import GODag

    path = tmp_path_factory.mktemp("ontology") / "go.obo"
    path.write_bytes(gzip.decompress(ontology_files()[0].read_bytes()))
    return partial(GODag, str(path), {"relationship"}, prt=None)


@pytest.fixture(scope="module")
def dag(read_dag):
    return read_dag()


def random_clusters(annotations, n, k):
    genes = np.random.default_rng(0).choice(list(annotations.rows), n, replace=False)
    return pd.Series(np.arange(n) % k, genes.tolist())


def test_read_annotations(race, read_dag):
    ours = partial(op.read_annotations, *ontology_files())
    found = race("Read the ontology and human genes", ours, {"goatools, terms alone": read_dag})
    assert len(found.rows) > 10_000


@pytest.mark.parametrize(("n", "k"), [(60, 2), (600, 10), (6000, 2), (6000, 100), (6000, 200)])
def test_coherence(race, annotations, dag, n, k):
    from goatools.go_enrichment import GOEnrichmentStudy

    labels = random_clusters(annotations, n, k)
    direct = real_table("gene_ontology/human_annotations")["go_id"]
    study = GOEnrichmentStudy(
        list(labels.index),
        direct[direct.index.isin(labels.index)].groupby(level=0).agg(set).to_dict(),
        dag,
        relationships={"part_of"},
        methods=["fdr_bh"],
        log=None,
    )
    start = time.perf_counter()
    for cluster in range(SAMPLED):
        study.run_study(list(labels.index[labels == cluster]), prt=None)
    scaled = (time.perf_counter() - start) * k / SAMPLED
    note = f" (goatools scaled from {SAMPLED})" * (k > SAMPLED)
    found = race(
        f"`coherence`, {n:,} genes in {k} clusters{note}",
        lambda: op.coherence(labels, annotations),
        {"goatools": scaled},
        ("goatools", 10 if k >= 10 else 2),
    )
    assert abs(found.z) < 5


@pytest.mark.parametrize(("n", "k"), [(60, 2), (600, 10)])
def test_concepts(race, annotations, n, k):
    ours = partial(op.concepts, random_clusters(annotations, n, k), annotations)
    assert race(f"`concepts`, {n:,} genes in {k} clusters", ours)["cluster"].nunique() == k
