"""The inputs on which every method is timed, whatever it was tuned for."""

from dataclasses import dataclass, replace

import numpy as np

from tests.support import blobs


@dataclass(frozen=True)
class Shape:
    n: int
    p: int
    k: int = 5
    tied: bool = False

    def matrix(self, seed=0):
        if self.tied:
            return np.random.default_rng(seed).integers(0, 3, (self.n, self.p)).astype(float)
        # The groups overlap about as much at every width.
        return blobs(self.n, self.p, self.k, spread=2 / self.p**0.4, seed=seed)

    def __str__(self):
        return f"{self.n:,} × {self.p:,}"


SHAPES = {
    "tiny": Shape(40, 10, 3),
    "usual": Shape(200, 500),
    "10×": Shape(2000, 500),
    "wide": Shape(60, 20_000),
    "tall": Shape(3000, 4),
    "tied": Shape(500, 20, tied=True),
    "k 2": Shape(1000, 50, 2),
    "k 200": Shape(1000, 50, 200),
}
SIZES = ("tiny", "usual", "10×")


def _k(shape):
    return {"k": shape.k}


def _classes(shape):
    return {"y": np.arange(shape.n) % shape.k}


def _network(shape):
    y = np.array([f"c{one}" for one in _classes(shape)["y"]])
    return {"y": y, "size": 2, "decay": 0.1, "MaxNWts": 100_000}


PARAMS = {
    "hclust": _k,
    "kmeans": _k,
    "pam": _k,
    "skmeans": _k,
    "kkmeans": _k,
    "som": _k,
    "Mclust": _k,
    "pdfCluster": None,
    "nnet": _network,
    "prcomp": None,
    "kpca": lambda shape: {"sigma": 0.25 / shape.p, "dims": 5},
    "cmdscale": None,
    "isoMDS": None,
    "dist": None,
    "corDist": None,
    "nndist": None,
    "silhouette": _classes,
    "snf": _k,
    "spectral": _k,
    "mcca": lambda shape: {"k": shape.k, "dims": 3},
}
WITHOUT_R = {"rmkl-lpp": _k, "multinmf": _k, "joined-kmeans": _k}
SEVERAL_VIEWS = {"snf", "mcca", "rmkl-lpp", "multinmf", "joined-kmeans"}
_WITHOUT_K = {"pdfCluster", "prcomp", "kpca", "cmdscale", "isoMDS", "dist", "corDist", "nndist"}
# Methods whose work grows with the rows alone take many more of them.
_LINEAR = {"kmeans", "skmeans", "som", "nnet", "prcomp", "nndist", "multinmf", "joined-kmeans"}
# Where R would take minutes.
_SMALLER = {
    ("pdfCluster", "usual"): Shape(60, 20),
    ("pdfCluster", "10×"): Shape(600, 20),
    ("pdfCluster", "wide"): Shape(40, 200),
    ("nnet", "wide"): Shape(60, 2000),
    ("snf", "tall"): Shape(1500, 4),
}


def shapes_of(name):
    shapes = {label: _SMALLER.get((name, label), shape) for label, shape in SHAPES.items()}
    if name in _LINEAR:
        shapes["tall"] = replace(shapes["tall"], n=30_000)
    if name in _WITHOUT_K:
        del shapes["k 2"], shapes["k 200"]
    if name == "multinmf":  # it takes no more clusters than features
        shapes["k 200"] = replace(shapes["k 200"], p=200)
    return shapes


def work(name, shape):
    """The input and the parameters of method `name`."""
    x = shape.matrix()
    if name in SEVERAL_VIEWS:
        x = {"first": x, "second": shape.matrix(seed=1)}
    params = (PARAMS | WITHOUT_R)[name]
    return x, {"seed": 1, **(params(shape) if params else {})}
