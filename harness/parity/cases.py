"""The inputs of a check: the user's own, and a battery made to expose ports."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.problem import Problem, as_problem
from omiparity.adapters.spec import Spec, Takes
from omiparity.adapters.users.method import VectorProblem
from omiparity.core.arrays import Floats
from omiparity.core.dataset import Dataset
from omiparity.core.precomputed import Distances, Kernel

OWN = "your data"
BATTERY = (
    "clusters",
    "noise",
    "ties",
    "ties of 0 and 1",
    "ties on a line",
    "ties on a grid",
    "duplicate rows",
    "constant column",
    "more features than rows",
    "missing values",
    "large offset",
    "tiny scale",
    "huge scale",
    "one column",
    "one row",
    "two rows",
    "k rows",
    "other seeds",
)
# Distances and kernels carry no trace of these.
_OF_FEATURES = ("constant column", "more features than rows", "large offset")
_ROWS, _COLUMNS = 24, 4


@dataclass(frozen=True)
class Case:
    """One input. It has several seeds only where distributions are compared."""

    name: str
    problem: Problem
    params: Mapping[str, Any]
    seeds: tuple[int, ...]
    dataset: Dataset | None = None

    @property
    def is_own(self) -> bool:
        return self.name.startswith(OWN)


def own_problem(x: Any, y: Any) -> Problem:
    problem = as_problem(x, y)
    is_vector = isinstance(x, np.ndarray | pd.Series | list | tuple) and np.ndim(x) == 1
    return VectorProblem(**vars(problem)) if is_vector else problem


def battery_cases(
    names: Collection[str], spec: Spec, params: Mapping[str, Any], seed: int, like: Problem | None
) -> Iterator[Case]:
    """The cases called `names`, as the kind of input that `like` is."""
    kind = like.kind if like else spec.takes[0]
    k = _count(params, "k", "centers", "G")
    fixed_n, fixed_p = _fixed_sizes(like, params)
    p = like.numbers.shape[1] if like and kind is Takes.OBSERVATIONS else _COLUMNS
    p = fixed_p or max(min(p, _COLUMNS + 1), _count(params, "dims") + 1)
    matrices = _matrices(fixed_n or max(_ROWS, 4 * k), p, k)
    for name in BATTERY:
        x = matrices.get(name)
        if name not in names or x is None:
            continue
        if fixed_n not in (0, len(x)) or fixed_p not in (0, x.shape[1]):
            continue
        if name in _OF_FEATURES and kind is not Takes.OBSERVATIONS:
            continue
        if name != "other seeds":
            exact = name.startswith("ties")
            yield Case(name, _as_kind(x, kind, like, exact=exact), params, (seed,))
        elif spec.random:
            for other in (2, 3, 42):
                noise = np.random.RandomState(other).normal(size=x.shape)
                yield Case(f"seed {other}", _as_kind(noise, kind, like), params, (other,))


def _count(params: Mapping[str, Any], *names: str) -> int:
    counts = (params.get(name) for name in names)
    return next(
        (min(max(int(count), 0), 100) for count in counts if isinstance(count, Integral)), 0
    )


def _fixed_sizes(like: Problem | None, params: Mapping[str, Any]) -> tuple[int, int]:
    """The rows and columns that array parameters, such as weights or centres, pin. 0 is free."""
    if like is None:
        return 0, 0
    arrays = [one for one in params.values() if isinstance(one, np.ndarray | pd.Series | list)]
    sizes = {size for one in arrays for size in np.asarray(one, dtype=object).shape}
    n, p = len(like.x), like.numbers.shape[-1]
    has_columns = like.kind is Takes.OBSERVATIONS and p in sizes
    return n * (n in sizes), p * (has_columns or isinstance(like, VectorProblem))


def _matrices(n: int, p: int, k: int) -> dict[str, Floats]:
    # numpy never changes RandomState's stream, so recordings outlive an upgrade.
    rng = np.random.RandomState(2024)
    centres = 2 * rng.normal(size=(k or 3, p))
    clusters = rng.normal(size=(n, p)) + centres[np.arange(n) % len(centres)]
    noise = rng.normal(size=(n, p)) * np.linspace(1, 2, p)
    constant, missing = clusters.copy(), clusters.copy()
    constant[:, -1] = 1.5
    missing[[1 % n, n // 2], [0, p - 1]] = np.nan
    few = max(10, k + 2)
    matrices = {
        "clusters": clusters,
        "noise": noise,
        "ties": rng.randint(0, 4, (n, p)).astype(np.float64),
        "duplicate rows": clusters[rng.permutation(n) % (n - n // 3)],
        "constant column": constant,
        "more features than rows": rng.normal(size=(few, 3 * few)),
        "missing values": missing,
        # Sound formulas keep ten digits here, and sums of raw squares four.
        "large offset": clusters + 1e6,
        "tiny scale": clusters * 1e-10,
        "huge scale": clusters * 1e10,
        "one row": clusters[:1],
        "two rows": clusters[:2],
        "other seeds": noise,
        "ties of 0 and 1": rng.randint(0, 2, (n, p)).astype(np.float64),
        # Every neighbour is equally far, so the tie rule decides even the largest clusters.
        "ties on a line": np.outer(rng.permutation(n), np.arange(1.0, p + 1)),
    }
    if p > 1:
        grid = np.column_stack(np.divmod(rng.permutation(n), 4.0))
        matrices["ties on a grid"] = np.pad(grid, ((0, 0), (0, p - 2)), "wrap")
        matrices["one column"] = clusters[:, :1]
    if k > 2:
        matrices["k rows"] = clusters[:k]
    return {name: np.ascontiguousarray(x) for name, x in matrices.items()}


def _as_kind(x: Floats, kind: Takes, like: Problem | None, *, exact: bool = False) -> Problem:
    y = None if like is None else _targets(like.y, len(x))
    if kind is Takes.DISTANCES:
        from scipy.spatial.distance import pdist  # slow to load

        return Problem(Distances(pdist(x, "cityblock") if exact else pdist(x)), y=y)
    if kind is Takes.KERNEL:
        return Problem(Kernel((x[:, None] * x).sum(axis=2)), y=y)
    return VectorProblem(x, y=y) if isinstance(like, VectorProblem) else Problem(x, y=y)


def _targets(y: "Floats | pd.Categorical | None", n: int) -> "Floats | pd.Categorical | None":
    """`n` targets like the user's: every class in turn, or a spread of the numbers."""
    if isinstance(y, pd.Categorical):
        codes = np.arange(n) % len(y.categories)
        return pd.Categorical.from_codes(codes, dtype=y.dtype).remove_unused_categories()
    return None if y is None else y[np.resize(np.random.RandomState(1).permutation(len(y)), n)]
