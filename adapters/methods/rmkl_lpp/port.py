"""rMKL-LPP: a projection that keeps neighbours close, and the kernel weights behind it.

With K the weighted sum of the kernels, the coordinates are Y = KA, and the objective is
tr(YᵀLY) / tr(YᵀDY) for the neighbour graph's Laplacian L and degrees D. Y is taken about its
degree-weighted mean, which removes the constant solution exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, lapack

from omiparity.adapters.numerics.blas import product
from omiparity.adapters.numerics.eigen import axis_signs, double_centre, top_eigenpairs
from omiparity.adapters.numerics.nearest import nearest
from omiparity.core.arrays import Floats
from omiparity.core.errors import RefusalError
from omiparity.core.views import View, squared_gaps

_NULL = 1e-10  # the share of a kernel's largest eigenvalue below which a direction is not used


class Graph:
    """Joins two samples if either is among the other's nearest, in the kernels that hold both."""

    def __init__(self, kernels: Sequence[View], n: int, neighbours: int) -> None:
        by_rows: dict[bytes, list[View]] = {}
        for one in kernels:
            by_rows.setdefault(one.rows.tobytes(), []).append(one)
        gaps, counts = np.zeros((2, n, n))
        for group in by_rows.values():
            rows = group[0].rows
            place = np.s_[:, :] if np.array_equal(rows, np.arange(n)) else np.ix_(rows, rows)
            total = np.zeros((len(rows), len(rows)))
            for one in group:
                total += one.numbers
            gaps[place] += squared_gaps(total)
            counts[place] += len(group)
        np.fill_diagonal(counts, 0)
        gaps = np.divide(gaps, counts, out=np.full((n, n), np.inf), where=counts > 0)
        near = nearest(gaps, neighbours) & (counts > 0)
        self.adjacency = sparse.csr_array(near | near.T).astype(np.float64)
        self.degrees: Floats = self.adjacency.sum(axis=1)

    @cached_property
    def n_components(self) -> int:
        return int(sparse.csgraph.connected_components(self.adjacency, directed=False)[0])

    def centred(self, y: Floats) -> Floats:
        return np.asarray(y - product(self.degrees, y) / self.degrees.sum())

    def forms(self, y: Floats) -> tuple[Floats, Floats]:
        """YᵀLY and YᵀDY."""
        y = self.centred(y)
        weighted = self.degrees[:, None] * y
        return product(y.T, weighted - self.adjacency @ y), product(y.T, weighted)

    def eigenmap(self, dims: int) -> Floats:
        """The smoothest coordinates of all, other than the constant."""
        roots = np.sqrt(self.degrees)
        walk = self.adjacency.toarray() / np.outer(roots, roots)
        walk -= np.outer(roots, roots * (3 / self.degrees.sum()))
        return top_eigenpairs(walk, dims)[1] / roots[:, None]


@dataclass(frozen=True)
class Projection:
    """Kernel weights, and the best projection for them."""

    weights: Floats
    coefficients: Floats
    embedding: Floats
    objective: float
    rank: int


class Alternation:
    """Improves the projection and the weights in turn. A kernel is zero for samples it lacks."""

    def __init__(self, kernels: Sequence[View], graph: Graph, dims: int) -> None:
        self.kernels, self.graph, self.dims, self.n = kernels, graph, dims, len(graph.degrees)

    def run(self, iter_max: int, tol: float) -> tuple[Projection, Floats]:
        """The last projection that lowered the objective, and the objective after each."""
        best = self.project(np.full(len(self.kernels), 1 / len(self.kernels)))
        course = [best.objective]
        for _ in range(iter_max if len(self.kernels) > 1 else 0):
            # Each axis is rescaled after it is solved for, so a round can end higher than it began.
            trial = self.project(self.reweigh(best))
            gain = best.objective - trial.objective
            if gain <= _NULL or trial.embedding.shape[1] < best.embedding.shape[1]:
                break
            best = trial
            course.append(best.objective)
            if gain < tol:
                break
        return best, np.array(course)

    def project(self, weights: Floats) -> Projection:
        """Solve KLKa = λKDKa for the smallest λ, with each a of length 1."""
        combined = np.zeros((self.n, self.n))
        for weight, one in zip(weights, self.kernels, strict=True):
            if weight > 0 and np.array_equal(one.rows, np.arange(self.n)):
                combined += weight * one.numbers
            elif weight > 0:
                combined[np.ix_(one.rows, one.rows)] += weight * one.numbers
        double_centre(combined)
        scaled = combined / (np.abs(combined).max() or 1.0)
        coefficients, rank = self._of_full_rank(scaled) or self._within_range(scaled)
        coefficients /= np.linalg.norm(coefficients, axis=0)
        y = self.graph.centred(product(combined, coefficients))
        signs = axis_signs(y)
        rough, spread = self.graph.forms(y / np.abs(y).max())
        objective = max(float(rough.trace() / spread.trace()), 0.0)
        return Projection(weights, coefficients * signs, y * signs, objective, rank)

    @cached_property
    def _eigenmap(self) -> Floats:
        y = self.graph.eigenmap(self.dims)
        return np.asarray(y - y.mean(axis=0))

    def _of_full_rank(self, centred: Floats) -> tuple[Floats, int] | None:
        """Such a kernel can reach any coordinates, so they are the graph's own eigenmap."""
        filled = centred + centred.trace() / self.n**2
        norm = np.abs(filled).sum(axis=0).max()
        factor, failed = lapack.dpotrf(filled.T, overwrite_a=1)
        if failed or lapack.dpocon(factor, norm)[0] < _NULL:
            return None
        return lapack.dpotrs(factor, self._eigenmap)[0], self.n - 1

    def _within_range(self, centred: Floats) -> tuple[Floats, int]:
        values, basis = eigh(centred, driver="evd")
        used = values > _NULL * values[-1]
        if not used.any():
            raise RefusalError("The kernels do not tell any two samples apart.")
        values, basis = values[used], basis[:, used]
        last = min(self.dims, len(values)) - 1
        turns = eigh(*self.graph.forms(basis), subset_by_index=(0, last))[1]
        return product(basis, turns / values[:, None]), len(values)

    def reweigh(self, held: Projection) -> Floats:
        """The weights on the simplex that do best with the coefficients that are `held`."""
        count = len(self.kernels)
        rough, spread = np.zeros((2, count, count))
        images = np.zeros((held.coefficients.shape[1], self.n, count))
        for place, one in enumerate(self.kernels):
            images[:, one.rows, place] = product(one.numbers, held.coefficients[one.rows]).T
        for axis in images / np.abs(images).max():
            own_rough, own_spread = self.graph.forms(axis)
            rough += own_rough
            spread += own_spread
        return least_ratio(rough, spread, held.weights)


def least_ratio(above: Floats, below: Floats, start: Floats) -> Floats:
    """Lower βᵀ`above`β / βᵀ`below`β on the simplex, from `start`, the middle and a vertex."""
    from scipy.optimize import minimize

    count, floor = len(start), _NULL * below.trace()

    def ratio(weights: Floats) -> tuple[float, Floats]:
        top, bottom = above @ weights, below @ weights
        size = weights @ bottom
        if size <= floor:
            return 2.0, np.zeros(count)  # no graph has a higher one
        value = weights @ top / size
        return float(value), 2 * (top - value * bottom) / size

    vertex = min(np.eye(count), key=lambda weights: ratio(weights)[0])
    found = [start, vertex]
    for first in (start, np.full(count, 1 / count), vertex):
        # The ratio ignores scale, so bounds stand in for the simplex.
        end = minimize(ratio, first, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * count).x
        if end.sum() > 0:
            found.append(end / end.sum())
    return min(found, key=lambda weights: ratio(weights)[0])
