"""MultiNMF (Liu, Wang, Gao and Han 2013): a factorisation of each view, drawn to a consensus.

Each view X, whose entries sum to 1, is approximated by V Uᵀ with U's columns summing to 1. The
objective is Σ ‖X − V Uᵀ‖² + pull ‖V − V*‖², where the consensus V* is the mean of the views' V.
"""

from collections.abc import Sequence

import numpy as np

from omiparity.core.arrays import Floats

_START_SWEEPS = 30
_NEARLY_ALL = 0.9
_FLOOR = 1e-3  # of the mean, since a multiplicative update never leaves zero
_TINY = 1e-300


def multinmf(
    views: Sequence[Floats], k: int, *, pull: float, iter_max: int, tol: float, seed: int | None
) -> tuple[Floats, Floats]:
    """The consensus coefficients, samples × k, and the objective after each round."""
    bases, coefficients = _start(views, k, seed)
    consensus = np.mean(coefficients, axis=0)
    total = sum(float(np.vdot(x, x)) for x in views)
    course: list[float] = []
    for _ in range(iter_max):
        objective = total
        for x, u, v in zip(views, bases, coefficients, strict=True):
            gram = v.T @ v
            gains = (v.T @ x).T + pull * (v * consensus).sum(axis=0)
            u *= gains / (u @ gram + pull * u.sum(axis=0) * gram.diagonal() + _TINY)
            _normalise(u, v)
            image, gram = x @ u, u.T @ u
            v *= (image + pull * consensus) / (v @ gram + pull * v + _TINY)
            objective += float(np.vdot(v, v @ gram - 2 * image))
        consensus = np.mean(coefficients, axis=0)
        course.append(objective + pull * float(np.square(coefficients - consensus).sum()))
        if len(course) > 1 and course[-2] - course[-1] <= tol * course[-2]:
            break
    return consensus, np.array(course)


def _start(views: Sequence[Floats], k: int, seed: int | None) -> tuple[list[Floats], list[Floats]]:
    """One factorisation of all the views, so that a component means the same in each."""
    from sklearn.decomposition import non_negative_factorization

    joined = np.hstack(views)
    joined /= joined.mean()  # scikit-learn's start has an absolute threshold
    shared, loadings, _ = non_negative_factorization(
        joined, n_components=k, init="nndsvd", max_iter=_START_SWEEPS, tol=0, random_state=seed
    )
    # On logged data one component holds the baseline, and is then every sample's largest.
    largest = (shared * loadings.sum(axis=1)).argmax(axis=1)
    if k > 1 and np.bincount(largest).max() > _NEARLY_ALL * len(largest):
        shared, loadings = _sharing_baseline(shared, loadings)
    shared += _FLOOR * shared.mean()
    loadings += _FLOOR * loadings.mean()
    edges = np.cumsum([x.shape[1] for x in views])[:-1]
    bases = [part.copy() for part in np.split(loadings.T, edges)]
    coefficients = [shared.copy() for _ in views]
    for u, v in zip(bases, coefficients, strict=True):
        _normalise(u, v)
        v /= v.sum()
    return bases, coefficients


def _sharing_baseline(shared: Floats, loadings: Floats) -> tuple[Floats, Floats]:
    """Nearly the same product, with every component's lower quartile at one level."""
    sums = loadings.sum(axis=1) + _TINY
    shared, loadings = shared * sums, loadings / sums[:, None]
    levels = np.quantile(shared, 0.25, axis=0)
    excess = levels - levels.mean()
    loadings = loadings + excess @ loadings / shared.sum(axis=1).mean()
    return np.maximum(shared - excess, 0), np.maximum(loadings, 0)


def _normalise(u: Floats, v: Floats) -> None:
    sums = u.sum(axis=0) + _TINY
    u /= sums
    v *= sums
