"""Every planted fault fails, for its own reason, and every correct port passes."""

import numpy as np
import pytest
from scipy.stats import rankdata

import omiparity as op
from omiparity.parity.battery import BATTERY
from tests.parity import faults as f

pytestmark = pytest.mark.live_r

VECTOR = np.random.default_rng(0).normal(size=12)
PCA_CODE = """
pca <- function(x) {
  fit <- prcomp(x, rank. = 2)
  list(embedding = fit$x, sdev = head(fit$sdev, 2))
}
"""
# A reference, and the keywords of its check.
SD = "stats::sd", {"x": VECTOR}
RANK = "base::rank", {"x": VECTOR}
DIST = "stats::dist", {}
MANHATTAN = "stats::dist", {"method": "manhattan"}
HCLUST = "r:hclust", {"k": 3, "method": "complete"}
WARD = "r:hclust", {"k": 3, "method": "ward.D2"}
KMEANS = "r:kmeans", {"k": 3}
STARTS = "r:kmeans", {"k": 4, "nstart": 10}
PCA = "pca.R:pca", {"without": ["two rows"]}  # the second axis of two rows is rounding noise

CORRECT = {
    "sd": (f.sd, SD),
    "rank": (f.rank, RANK),
    "dist": (f.dist, DIST),
    "manhattan": (f.dist, MANHATTAN),
    "hclust": (f.hclust, WARD),
    "labels from 0": (f.changing(f.hclust, labels=lambda labels: labels - 1), HCLUST),
    "labels as text": (f.changing(f.hclust, labels=lambda a: np.array(list("_zyx"))[a]), HCLUST),
    "bare labels": (lambda x, **params: f.hclust(x, **params)["labels"].tolist(), HCLUST),
    "kmeans": (f.kmeans, STARTS),
    "label order": (f.renumbered_kmeans, KMEANS),
    "axis sign": (f.changing(f.pca, embedding=np.negative), PCA),
    "one axis's sign": (f.changing(f.pca, embedding=lambda e: e * [1, -1][: e.shape[1]]), PCA),
}

# The port, the reference, a case that must catch it, and what that case must say.
FAULTS = {
    "n for n-1": (np.std, SD, "noise", "√((n−1)/n) for n = 24"),
    "variance for sd": (lambda x: f.sd(x) ** 2, SD, "noise", "the square of R's"),
    "one-pass variance": (f.one_pass_sd, SD, "large offset", "value: it is"),
    "an epsilon": (lambda x: f.sd(x) + 1e-12, SD, "tiny scale", "value: it is"),
    "clipping": (lambda x: f.sd(x.clip(-1e8, 1e8)), SD, "huge scale", "value: it is"),
    "skipping NaN": (lambda x: f.sd(x[~np.isnan(x)]), SD, "missing values", "missing values"),
    "0 for one row": (lambda x: f.sd(x) if len(x) > 1 else 0.0, SD, "one row", "R's is nan"),
    "ranks from 0": (lambda x: rankdata(x) - 1, RANK, "noise", "counts from 0"),
    "ordinal ranks": (lambda x: rankdata(x, "ordinal"), RANK, "ties", "A tie may lie there"),
    "order for rank": (lambda x: np.argsort(x) + 1, RANK, "noise", "another order"),
    "single precision": (lambda x: f.dist(x.astype("f4")), DIST, "noise", "single precision"),
    "squared distances": (lambda x: f.dist(x) ** 2, DIST, "noise", "the square of R's"),
    "NaN as 0": (lambda x: f.dist(np.nan_to_num(x)), DIST, "missing values", "differ"),
    "transposed input": (lambda x: f.dist(x.T), DIST, "noise", "the shape is (6,)"),
    "ignored metric": (lambda x, method: f.dist(x), MANHATTAN, "noise", "276 of 276 differ"),
    "all NaN": (lambda x: f.dist(x) * np.nan, DIST, "noise", "every value of the port is NaN"),
    "another tie rule": (f.last_tie_first, HCLUST, "ties on a line", "The input is exact"),
    "ward.D for ward.D2": (
        lambda x, k, method: f.hclust(x, k=k, method="ward.D"), WARD, "noise", "height:"
    ),
    "one label moved": (
        f.changing(f.hclust, labels=f.one_label_moved), HCLUST, "clusters", "1 of 24 rows"
    ),
    "halved heights": (f.changing(f.hclust, height=lambda h: h / 2), HCLUST, "noise", "times 0.5"),
    "SciPy's numbering": (f.scipy_merges, HCLUST, "noise", "not numbered as in R"),
    "no labels": (f.changing(f.hclust, labels=lambda _: None), HCLUST, "noise", "did not return"),
    "dropped duplicates": (
        lambda x, **p: f.hclust(x[np.sort(np.unique(x, axis=0, return_index=True)[1])], **p),
        HCLUST, "duplicate rows", "the shape is (16,)",
    ),
    "guessed orientation": (
        lambda x, **p: f.hclust(x.T if x.shape[1] > 2 * len(x) else x, **p),
        HCLUST, "more features than rows", "the shape is (30,)",
    ),
    "always raising": (f.always_raises, HCLUST, "noise", "The port refused"),
    "returning nothing": (lambda x, **params: None, HCLUST, "noise", "did not return it"),
    "returning other names": (lambda x: {"a": 1, "b": 2}, DIST, "noise", "no field in common"),
    "another exception": (f.wrong_exception, HCLUST, "one row", "must raise ValueError"),
    "no refusal": (f.answers_anything, HCLUST, "two rows", "The port gave an answer"),
    "Lloyd for Hartigan-Wong": (
        lambda x, seed, k: f.kmeans(x, seed, k=k, algorithm="Lloyd")["labels"],
        KMEANS, None, "in another cluster",
    ),
    "ignored nstart": (
        lambda x, seed, k, nstart: f.kmeans(x, seed, k=k)["labels"], STARTS, None, "another cluster"
    ),
    "ignored seed": (lambda x, k: f.kmeans(x, 1, k=k)["labels"], KMEANS, None, "another cluster"),
    "centres of other clusters": (
        f.changing(f.kmeans, labels=lambda labels: 4 - labels), KMEANS, "clusters", "centers:"
    ),
    "transposed centres": (
        f.changing(f.kmeans, centers=np.transpose), KMEANS, "noise", "transposed"
    ),
    "swapped axes": (f.changing(f.pca, embedding=np.fliplr), PCA, "noise", "embedding:"),
    "one score's sign": (f.changing(f.pca, embedding=np.abs), PCA, "noise", "embedding:"),
    "needless scaling": (lambda x: f.pca(x / x.std(axis=0)), PCA, "constant column", "refused"),
}  # fmt: skip


@pytest.fixture(autouse=True)
def _beside_the_r_file(tmp_path, monkeypatch):
    (tmp_path / "pca.R").write_text(PCA_CODE)
    monkeypatch.chdir(tmp_path)


def checked(port, reference, **options):
    return op.check_port(port, reference[0], **reference[1], isolate=False, **options)


@pytest.mark.parametrize("name", CORRECT)
def test_correct_port_passes(name):
    check = checked(*CORRECT[name])
    assert check.passed, check
    assert len(check.cases) >= 13


@pytest.mark.parametrize("name", FAULTS)
def test_planted_fault_fails(name):
    port, reference, case, said = FAULTS[name]
    # The default battery holds the named case, so that case alone proves the failure.
    check = checked(port, reference, shrink=False, battery=[case] if case else True)
    assert check.verdict == "different"
    assert not check
    caught = check.cases[case] if case else next(iter(check.failures.values()))
    assert caught.verdict == "different"
    assert said in str(caught)


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("method", ["single", "complete", "average", "ward.D2", "centroid"])
def test_another_tie_rule_is_caught_from_the_labels_alone(method, k):
    ties = [name for name in BATTERY if name.startswith("ties")]
    reference = "r:hclust", {"k": k, "method": method}
    assert checked(f.last_tie_first, reference, battery=ties, shrink=False).verdict == "different"
