"""Correct ports, and ports with one planted fault each."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

import omiparity as op


def sd(x):
    return np.sqrt(((x - x.mean()) ** 2).sum() / (len(x) - 1))


def one_pass_sd(x):
    return np.sqrt(((x * x).sum() - x.sum() ** 2 / len(x)) / (len(x) - 1))


def dist(x, method="euclidean"):
    a, b = np.triu_indices(len(x), 1)
    gaps = np.abs(x[a] - x[b])
    power = {"euclidean": 2, "manhattan": 1}[method]
    return (np.nanmean(gaps**power, axis=1) * x.shape[1]) ** (1 / power)


def rank(x):
    ranks = rankdata(x, nan_policy="omit")
    ranks[np.isnan(x)] = np.arange(np.isfinite(x).sum(), len(x)) + 1
    return ranks


def hclust(x, **params):
    return op.fit("py:hclust", x, **params).fields()


def kmeans(x, seed, **params):
    return op.fit("py:kmeans", x, seed=seed, **params).fields()


def pca(x):
    if not np.isfinite(x).all():
        raise ValueError("missing values")
    u, s, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return {"embedding": (u * s)[:, :2], "sdev": s[:2] / np.sqrt(max(len(x) - 1, 1))}


def changing(port, **changes):
    """`port`, with a function applied to some of its fields."""

    def changed(x, seed, **params):
        fields = port(x, **params, **({"seed": seed} if port is kmeans else {}))
        return fields | {name: change(fields[name]) for name, change in changes.items()}

    return changed


def renumbered_kmeans(x, seed, k):
    fields = kmeans(x, seed, k=k)
    backwards = {name: fields[name][::-1] for name in ("centers", "withinss", "size")}
    return fields | backwards | {"labels": k - fields["labels"]}


def last_tie_first(x, **params):
    """The same algorithm from the other end, so that the last of tied pairs wins."""
    return hclust(x[::-1], **params)["labels"][::-1]


def one_label_moved(labels):
    return np.r_[labels[:-1], labels[-1] % labels.max() + 1]


def scipy_merges(x, **params):
    return hclust(x, **params) | {"merge": hierarchy.linkage(pdist(x), params["method"])[:, :2]}


def always_raises(x, **params):
    raise ValueError("no")


def wrong_exception(x, **params):
    if len(x) < 2:
        raise IndexError("too few")
    return hclust(x, **params)


def answers_anything(x, **params):
    return hclust(x, **params) if len(x) >= params["k"] else np.ones(len(x))
