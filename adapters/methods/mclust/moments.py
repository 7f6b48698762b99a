"""The passes over the rows: weighted moments for the M step, and memberships for the E step.

Memberships are components × rows. Deviations are taken from each component's own mean, since
telling a variance of zero from a small one decides which models count as singular.
"""

from math import exp, log, pi, sqrt

import numpy as np

from omiparity.core.arrays import Floats
from omiparity.core.compiled import compiled, compiled_without_allocation

EPSILON = float(np.finfo(np.float64).eps)
ROOT_EPSILON = sqrt(EPSILON)
_NEGLIGIBLE = 1e-100  # a membership that cannot move any variance above EPSILON
_LOWEST_LOG = -708.0
_WELL_CONDITIONED = 1e-5  # the least share of a variance that the earlier columns leave


class SingularError(ArithmeticError):
    """A component has lost its rows or its volume, where mclust gives NA."""


def require_above(threshold: float, *values: Floats) -> None:
    for one in values:
        if not _all_above(one.ravel(), threshold):
            raise SingularError


class Moments:
    """The components' sizes, means and scatters under given memberships."""

    def __init__(self, x: Floats, z: Floats) -> None:
        self.x, self.z = x, z
        self.sizes, self.means = np.empty(len(z)), np.empty((len(z), x.shape[1]))
        _fill_means(x, z, self.sizes, self.means)
        require_above(ROOT_EPSILON, self.sizes)

    def squares(self) -> Floats:
        """The diagonals of the scatter matrices."""
        return _squares(self.x, self.z, self.means)

    def scatters(self) -> Floats:
        return _scatters(self.x, self.z, self.means)

    def roots(self, *, pooled: bool = False) -> Floats:
        """Lower triangular L, where L Lᵀ is each scatter matrix or their sum."""
        scatters = self.scatters().sum(axis=0, keepdims=True) if pooled else self.scatters()
        roots, place = np.zeros(scatters.shape), -1
        # Squaring has lost half the digits. Where those matter, go back to the rows.
        while (place := _factor_until_doubtful(scatters, roots, place + 1)) < len(roots):
            roots[place] = self._root_from_rows(range(len(self.z)) if pooled else (place,))
        return roots

    def _root_from_rows(self, components: range | tuple[int]) -> Floats:
        upper = np.zeros((self.x.shape[1],) * 2)
        for one in components:
            rows = self.z[one] > _NEGLIGIBLE
            weighted = (self.x[rows] - self.means[one]) * np.sqrt(self.z[one, rows, None])
            upper = np.asarray(np.linalg.qr(np.vstack([weighted, upper]), mode="r"))
        return upper.T


@compiled_without_allocation
def _all_above(values: Floats, threshold: float) -> bool:
    above = True
    for place in range(len(values)):
        above &= values[place] > threshold
    return above


@compiled
def _fill_means(x: Floats, z: Floats, sizes: Floats, means: Floats) -> None:
    np.dot(z, x, means)
    for one in range(len(z)):
        size = 0.0
        for row in range(len(x)):
            size += z[one, row]
        sizes[one] = size
        for column in range(x.shape[1]):
            means[one, column] /= size


@compiled_without_allocation
def _factor_until_doubtful(scatters: Floats, roots: Floats, place: int) -> int:
    while place < len(roots) and cholesky(scatters[place], roots[place]) > _WELL_CONDITIONED:
        place += 1
    return place


@compiled_without_allocation
def cholesky(matrix: Floats, lower: Floats) -> float:
    """Factor into `lower`. Gives the least pivot as a share of its diagonal element, or 0."""
    least = 1.0
    for row in range(len(matrix)):
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= lower[row, earlier] * lower[column, earlier]
            if column < row:
                lower[row, column] = rest / lower[column, column]
            elif rest > 0:
                lower[row, row], least = sqrt(rest), min(least, rest / matrix[row, row])
            else:
                return 0.0
    return least


@compiled
def inverse_transposes(roots: Floats) -> Floats:
    """Of lower triangular matrices."""
    k, p, _ = roots.shape
    inverses = np.zeros((k, p, p))
    for one in range(k):
        for column in range(p):
            for row in range(column, p):
                rest = 1.0 if row == column else 0.0
                for earlier in range(column, row):
                    rest -= roots[one, row, earlier] * inverses[one, column, earlier]
                inverses[one, column, row] = rest / roots[one, row, row]
    return inverses


@compiled
def _squares(x: Floats, z: Floats, means: Floats) -> Floats:
    squares = np.zeros(means.shape)
    for one in range(len(z)):
        for row in range(len(x)):
            weight = z[one, row]
            if weight > _NEGLIGIBLE:
                for column in range(x.shape[1]):
                    gap = x[row, column] - means[one, column]
                    squares[one, column] += weight * (gap * gap)
    return squares


@compiled
def _scatters(x: Floats, z: Floats, means: Floats) -> Floats:
    n, p = x.shape
    scatters, weighted = np.empty((len(z), p, p)), np.empty((n, p))
    for one in range(len(z)):
        used = 0
        for row in range(n):
            if z[one, row] > _NEGLIGIBLE:
                weight = sqrt(z[one, row])
                for column in range(p):
                    weighted[used, column] = weight * (x[row, column] - means[one, column])
                used += 1
        np.dot(weighted[:used].T, weighted[:used], scatters[one])
    return scatters


@compiled
def diagonal_distances(columns: Floats, means: Floats, variances: Floats) -> Floats:
    """Squared Mahalanobis distances. `variances` has one row, or one for each component."""
    p, n = columns.shape
    distances = np.zeros((len(means), n))
    for one in range(len(means)):
        for column in range(p):
            mean, precision = means[one, column], 1 / variances[one % len(variances), column]
            for row in range(n):
                gap = columns[column, row] - mean
                distances[one, row] += gap * gap * precision
    return distances


@compiled
def rotated_distances(columns: Floats, means: Floats, variances: Floats, axes: Floats) -> Floats:
    """The same, after deviations are multiplied by one matrix, or by each component's."""
    p, n = columns.shape
    distances = np.zeros((len(means), n))
    gaps, turned = np.empty((p, n)), np.empty((p, n))
    for one in range(len(means)):
        for column in range(p):
            mean = means[one, column]
            for row in range(n):
                gaps[column, row] = columns[column, row] - mean
        np.dot(axes[one % len(axes)].T, gaps, turned)
        for column in range(p):
            precision = 1 / variances[one % len(variances), column]
            for row in range(n):
                distances[one, row] += turned[column, row] * turned[column, row] * precision
    return distances


@compiled
def to_memberships(z: Floats, proportions: Floats, variances: Floats) -> float:
    """Overwrite squared Mahalanobis distances, and give the log-likelihood."""
    (k, n), p = z.shape, variances.shape[1]
    offsets = np.empty(k)
    for one in range(k):
        log_volume = 0.0
        for column in range(p):
            log_volume += log(variances[one % len(variances), column])
        offsets[one] = log(proportions[one]) - (log_volume + p * log(2 * pi)) / 2
    loglik = 0.0
    for row in range(n):
        top, total = -np.inf, 0.0
        for one in range(k):
            z[one, row] = offsets[one] - z[one, row] / 2
            top = max(top, z[one, row])
        for one in range(k):
            below = z[one, row] - top
            z[one, row] = exp(below) if below >= _LOWEST_LOG else 0.0
            total += z[one, row]
        inverse = 1 / total
        for one in range(k):
            z[one, row] *= inverse
        loglik += log(total) + top
    return loglik
