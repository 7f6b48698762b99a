"""Seeded inputs and parameters for every port. A case follows from its method and its number."""

from zlib import crc32

import numpy as np
from scipy.spatial.distance import cdist, pdist

import omiparity as op
from omiparity.adapters.problem import as_problem
from omiparity.adapters.registry import find_method
from omiparity.parity.case import Case
from tests.support import blobs


class Draw:
    """Random choices for one case of one method."""

    def __init__(self, name, number):
        self.rng = np.random.default_rng([crc32(name.encode()), number])
        self.declared = {param.name: param for param in find_method(f"r:{name}").spec.params}

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def chance(self, share):
        return bool(self.rng.random() < share)

    def between(self, low, high):
        return int(self.rng.integers(low, max(low, high) + 1))

    def choice(self, param):
        """Any of the choices that the method declares."""
        return self.pick(*self.declared[param].choices)

    def some(self, **options):
        """Each parameter has its default half of the time, and else one of its `options`."""
        return {name: self.pick(*values) for name, values in options.items() if self.chance(0.5)}

    def k(self, n, least=1):
        few = self.between(2, min(n, 5))
        return max(least, self.pick(*[few] * 6, self.between(1, n), self.between(1, n), 1, n))

    def matrix(self, rows=(2, 60), columns=(1, 80), missing=False):
        n, p = self.between(*rows), self.between(columns[0], self.pick(6, 12, columns[1]))
        p = min(p, columns[1])
        x = blobs(n, p, spread=self.pick(0, 1, 3), seed=self.rng.integers(2**32))
        match self.pick(*["plain"] * 4, "integers", "tenths", "duplicates", "skewed", "constant"):
            case "integers":
                x = self.rng.integers(0, self.pick(2, 4, 20), (n, p)).astype(float)
            case "tenths":
                x = x.round(1)
            case "duplicates":
                x = x[self.rng.integers(0, n, n)]
            case "skewed":
                x = np.exp(x / 2) * 10 ** self.rng.uniform(-1, 1, p)
            case "constant" if p > 1:
                x[:, self.rng.integers(p)] = self.pick(0.0, 1.5)
        x = (x + self.pick(0, 0, 0, 0, 10, 1000)) * self.pick(1, 1, 1, 1, 1e-3, 1e3)
        if missing and self.chance(0.2):
            x[self.rng.random((n, p)) < self.pick(0.02, 0.15)] = np.nan
        return x

    def measured(self, rows=(2, 60)):
        """Observations with a metric, or distances."""
        if self.chance(0.25):
            metric = self.pick("euclidean", "cityblock", "chebyshev")
            return op.Distances(pdist(self.matrix(rows), metric)), {}
        return self.matrix(rows, missing=True), self.metric()

    def metric(self):
        metric = self.pick("euclidean", *[self.choice("metric")] * 3)
        return {"metric": metric} | (self.some(p=(0.5, 1, 3)) if metric == "minkowski" else {})

    def kernel(self, x):
        squares = cdist(x, x, "sqeuclidean")
        return op.Kernel(self.pick(x @ x.T, np.exp(-squares / (squares.mean() or 1))))

    def with_kernel(self, rows):
        """Observations with one of kernlab's kernels, or a kernel."""
        x, kernel = self.matrix(rows), self.choice("kernel")
        if self.chance(0.25):
            return self.kernel(x), {}
        spread, size = x.var(axis=0).sum() or 1.0, (x**2).sum(axis=1).mean() or 1.0
        sigma = self.pick(0.1, 0.5, 2) / spread ** (0.5 if kernel == "laplacedot" else 1)
        inner = {"scale": self.pick(0.1, 1) / size} | self.some(offset=(0, 0.5))
        own = {"polydot": inner | self.some(degree=(2, 3)), "tanhdot": inner, "vanilladot": {}}
        return x, {"kernel": kernel} | own.get(kernel, {"sigma": sigma} if self.chance(0.9) else {})

    def views(self, rows, count, columns=(2, 40)):
        n = self.between(*rows)
        return {f"v{i}": self.matrix((n, n), columns) for i in range(self.between(*count))}

    def rows_of(self, x, count):
        return x[self.rng.permutation(len(x))[:count]]


BOTH = (True, False)


def hclust(draw):
    x, params = draw.measured()
    height = draw.pick(0.5, 2.0) * float(np.ptp(np.nan_to_num(as_problem(x).numbers)))
    cut = draw.pick(*[{"k": draw.k(len(x))}] * 4, {"h": height / 2}, {})
    members = {"members": draw.rng.integers(1, 5, len(x))} if draw.chance(0.15) else {}
    return x, params | cut | members | {"method": draw.choice("method")}


def kmeans(draw):
    x = draw.matrix((2, 120))
    k = draw.k(len(x))
    start = {"centers": draw.rows_of(x, k)} if draw.chance(0.15) and k > 1 else {"k": k}
    options = draw.some(iter_max=(1, 3, 100), nstart=(2, 10))
    return x, start | options | {"algorithm": draw.choice("algorithm")}


def pam(draw):
    x, params = draw.measured((3, 60))
    k = draw.k(len(x) - 1)
    medoids = draw.rng.permutation(len(x))[:k] + 1
    params |= draw.pick({}, {}, {"medoids": medoids}, {"nstart": draw.between(1, 4)})
    if params.get("metric") in ("euclidean", "manhattan"):
        params |= draw.some(stand=BOTH)
    return x, params | {"k": k} | draw.some(do_swap=BOTH)


def skmeans(draw):
    x, method = draw.matrix((3, 40), (2, 60)), draw.choice("method")
    params = {"k": draw.k(len(x)), "method": method} | draw.some(reltol=(1e-4, 1e-10))
    if draw.chance(0.25):
        params["weights"] = draw.rng.uniform(0.5, 3, len(x))
    if method == "pclust":
        return x, params | draw.some(nruns=(2, 4), maxiter=(1, 5))
    search = {"maxiter": draw.pick(1, 2, 3, None), "popsize": draw.pick(1, 2, 3, 6)}
    return x, params | search | draw.some(mutations=(0, 0.3, 1))


def kkmeans(draw):
    x, params = draw.with_kernel((4, 60))
    return x, (params if draw.chance(0.5) else {}) | {"k": draw.k(len(x))}


def som(draw):
    x, distance = draw.matrix((6, 60), (1, 40)), draw.choice("dist_fcts")
    if distance == "tanimoto":
        x = (x - x.min()) / (np.ptp(x) or 1)
    xdim = draw.between(1, 5)
    ydim = draw.between(1, min(5, len(x) // xdim))
    params = draw.pick({"k": draw.k(len(x))}, *[{"xdim": xdim, "ydim": ydim}] * 3)
    if draw.chance(0.15):
        params["init"] = draw.rows_of(x, params.get("k", xdim * ydim))
    params |= {name: draw.choice(name) for name in ("topo", "neighbourhood_fct", "mode")}
    return x, params | draw.some(
        toroidal=BOTH,
        rlen=(1, 5, 20),
        alpha=((0.5, 0.1), (0.02, 0.02)),
        radius=(1.5, (3, 1), 0),
        dist_fcts=[distance],
    )


def mclust(draw):
    if draw.chance(0.02):
        return draw.matrix((40, 70), (1, 3)), {}
    models = draw.declared["modelNames"].choices
    x = draw.matrix((5, 70), (1, draw.pick(3, 5, 40)))
    n, p = x.shape
    usable = [one for one in models if (len(one) == 1) == (p == 1) and (p < 8 or one[-1] == "I")]
    chosen = tuple(map(str, draw.rng.permutation(usable)[: draw.pick(1, 1, 2, 3)]))
    k = draw.pick(*[draw.between(1, 4)] * 4, (1, 2, 3), (2, 4), draw.k(n))
    if n < 4 * p * np.max(k):  # on components of so few rows, R's iterations can take minutes
        chosen = tuple({"VEV": "EEV", "VEE": "EEE"}.get(one, one) for one in chosen)
    return x, {"k": k, "modelNames": chosen} | draw.some(bic_table=BOTH)


def pdfcluster(draw):
    x = draw.matrix((8, 35), (1, draw.pick(2, 3, 4, 12)))
    graphs = {1: ("unidimensional",)}.get(x.shape[1], ("pairs", "delaunay")[: 1 + (x.shape[1] < 5)])
    return x, draw.some(
        graphtype=graphs,
        hmult=(0.5, 1, 1.5),
        lambda_=(0.01, 0.3),
        grid_pairs=(3, 6),
        n_grid=(5, 10, 20),
        n_stage=(1, 3),
        se=BOTH,
        hcores=BOTH,
    )


def nnet(draw):
    x, size = draw.matrix((4, 50), (1, 30)), draw.between(0, 4)
    (n, p), rng, outputs = x.shape, draw.rng, draw.between(2, 4)
    classes = rng.permutation(n) % outputs
    marks = np.eye(outputs)[classes]
    y, params, outputs = draw.pick(
        (np.array(list("abcd"))[classes], {}, 1 if outputs == 2 else outputs),
        (rng.normal(size=n), {"linout": True}, 1),
        (rng.normal(size=(n, outputs)), {"linout": True}, outputs),
        (rng.random(n), draw.some(entropy=BOTH), 1),
        (marks, {draw.pick("softmax", "entropy"): draw.chance(0.8)}, outputs),
        (np.maximum(marks, rng.random(marks.shape) < 0.2), {"censored": True}, outputs),
    )
    skip = size == 0 or draw.chance(0.3)
    count = (p + 1) * size + (size + 1 + p * skip) * outputs
    arrays = {
        "weights": rng.uniform(0, 2, n),
        "Wts": rng.normal(size=count),
        "mask": rng.random(count) < 0.8,
        "decay": rng.uniform(0, 0.1, count),
    }
    params |= draw.some(
        decay=(1e-3, 0.1), rang=(0.1, 2), maxit=(0, 5, 200), abstol=(0, 1), reltol=(1e-3, 1e-12)
    )
    params |= {name: value for name, value in arrays.items() if draw.chance(0.15)}
    return x, params | {"y": y, "size": size, "skip": skip}


def prcomp(draw):
    x = draw.matrix()
    return x, draw.some(dims=(1, 2, draw.k(len(x))), center=BOTH, scale=BOTH, tol=(0.01, 0.3))


def kpca(draw):
    x, params = draw.with_kernel((3, 60))
    return x, params | draw.pick({}, {"th": 1e-2}, *[{"dims": draw.k(len(x))}] * 3)


def cmdscale(draw):
    x, params = draw.measured((3, 50))
    return x, params | draw.some(dims=[draw.k(len(x) - 1)], add=BOTH)


def isomds(draw):
    (x, params), dims = draw.measured((4, 40)), draw.pick(1, 2, 2, 2, 3, 4)
    start = {"init": draw.rng.normal(size=(len(x), dims))} if draw.chance(0.4) else {}
    options = draw.some(maxit=(0, 5, 100), tol=(1e-2, 1e-5), p=(1, 1.5, 2, 3))
    return x, params | start | options | {"dims": dims}


def dist(draw):
    return draw.matrix((2, 60), (1, 300), missing=True), draw.metric()


def cordist(draw):
    x = draw.matrix((2, 30), (2, 60), missing=True)
    return x, {"method": draw.choice("method")} | draw.some(abs=BOTH)


def nndist(draw):
    x = draw.matrix((2, 80), (1, 30))
    return x, draw.some(neighbor=(2, draw.k(len(x)), (1, 2, 3), (3, 1)))


def silhouette(draw):
    x, params = draw.measured()
    clusters = draw.rng.integers(0, draw.k(len(x)), len(x))
    return x, params | {"y": draw.pick(clusters + 1, 3 * clusters - 4, clusters.astype(str))}


def _networks(draw, views):
    n = len(views["v0"])
    if draw.chance(0.25):
        views = {name: draw.kernel(x) for name, x in views.items()}
    size = draw.pick(*[{"neighbours": draw.between(2, n - 1)}] * 2, {"share": draw.pick(0.1, 0.3)})
    count = {"k_rule": draw.choice("k_rule"), "k_max": draw.between(3, 6)}
    count = draw.pick(count, *[{"k": draw.k(n - 1, least=2)}] * 2)
    return views, size | count | draw.some(sigma=(0.3, 0.8), squared=BOTH)


def snf(draw):
    views, params = _networks(draw, draw.views((8, 40), (2, 4)))
    return views, params | draw.some(t=(1, 5, 10))


def spectral(draw):
    return _networks(draw, draw.views((8, 50), (1, 2)))


def mcca(draw):
    views = draw.views((6, 30), (2, 3))
    n, narrowest = len(views["v0"]), min(x.shape[1] for x in views.values())
    params = {"dims": draw.between(1, min(3, narrowest))} if draw.chance(0.85) else {}
    params |= draw.pick({"k_max": draw.between(2, 5)}, *[{"k": draw.k(n - 1)}] * 2)
    options = draw.some(penalty=(1, 1.2, narrowest**0.5), niter=(1, 5), standardize=BOTH)
    return views, params | options | {"nstart": draw.pick(1, 3, 30)}


def nemo(draw):
    views = draw.views((12, 50), (1, 4))
    n = len(views["v0"])
    count = draw.pick({"k_max": draw.between(2, 6)}, {"k": draw.k(n - 1, least=2)})
    return views, count | draw.some(neighbours=(draw.between(2, n - 1),))


def consensus(draw):
    x, params = draw.matrix((10, 40), (2, 40)), {"algorithm": draw.choice("algorithm")}
    if params["algorithm"] != "km":
        params["metric"] = draw.choice("metric")
    if params["algorithm"] == "hc":
        params["inner_linkage"] = draw.choice("inner_linkage")
    params |= draw.pick({"k_max": draw.between(2, 6)}, {"k": draw.between(2, 4)})
    params |= {"reps": draw.pick(1, 4, 10), "final_linkage": draw.choice("final_linkage")}
    return x, params | draw.some(p_item=(0.5, 1))


# The cheapest first.
GENERATORS = {
    "dist": dist,
    "hclust": hclust,
    "kmeans": kmeans,
    "silhouette": silhouette,
    "corDist": cordist,
    "prcomp": prcomp,
    "pam": pam,
    "nnet": nnet,
    "kkmeans": kkmeans,
    "som": som,
    "nndist": nndist,
    "cmdscale": cmdscale,
    "kpca": kpca,
    "isoMDS": isomds,
    "spectral": spectral,
    "snf": snf,
    "nemo": nemo,
    "consensus": consensus,
    "skmeans": skmeans,
    "mcca": mcca,
    "Mclust": mclust,
    "pdfCluster": pdfcluster,
}


def generated_case(name, number):
    draw = Draw(name, number)
    x, params = GENERATORS[name](draw)
    problem = as_problem(x, params.pop("y", None))
    return Case(str(number), problem, params, (draw.between(-(2**31) + 1, 2**31 - 1),))
