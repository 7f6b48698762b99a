import gzip
import time

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from tests.support import data_folder, real_table

SAMPLED = 4  # clusters that goatools is timed on; it tests every term for each, so each costs alike


@pytest.mark.live_r("skmeans")
@pytest.mark.parametrize(
    ("every", "k"), [(10, 20), (4, 40), pytest.param(1, 120, marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize(("rules", "ratio"), [("original", 10), ("corrected", 0.34)])
def test_timesvector(race, rules, ratio, every, k):
    x = real_table("yeast_gse11651/expression").iloc[::every]
    found = race(
        f"TimesVector, {rules} rules, {len(x):,} × 15, K {k}",
        lambda: op.fit("py:timesvector", x, k=k, rules=rules, data_type="n", seed=1),
        {"R's skmeans alone": lambda: op.fit("r:skmeans", x, k=k, seed=1)},
        ("R's skmeans alone", ratio),
    )
    assert found.values["k"] == k


@pytest.mark.parametrize(("n", "k"), [(600, 10), (6000, 100)])
def test_coherence(race, tmp_path, n, k):
    from goatools.go_enrichment import GOEnrichmentStudy
    from goatools.obo_parser import GODag

    folder = data_folder() / "gene_ontology"
    annotations = op.read_annotations(folder / "go.obo.gz", folder / "human_direct.gmt.gz")
    rng = np.random.default_rng(0)
    labels = pd.Series(
        np.arange(n) % k, rng.choice(list(annotations.rows), n, replace=False).tolist()
    )
    (tmp_path / "go.obo").write_bytes(gzip.decompress((folder / "go.obo.gz").read_bytes()))
    direct = real_table("gene_ontology/human_annotations")["go_id"]
    study = GOEnrichmentStudy(
        list(labels.index),
        direct[direct.index.isin(labels.index)].groupby(level=0).agg(set).to_dict(),
        GODag(str(tmp_path / "go.obo"), {"relationship"}, prt=None),
        relationships={"part_of"},
        methods=["fdr_bh"],
        log=None,
    )
    start = time.perf_counter()
    for cluster in range(SAMPLED):
        study.run_study(list(labels.index[labels == cluster]), prt=None)
    scaled = (time.perf_counter() - start) * k / SAMPLED
    found = race(
        f"Gene Ontology, {n:,} genes in {k} clusters (goatools scaled from {SAMPLED})",
        lambda: op.coherence(labels, annotations),
        {"goatools": scaled},
        ("goatools", 10),
    )
    assert abs(found.z) < 5
