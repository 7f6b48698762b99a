"""The only reasons for which a case may fail to pass. Each is checked on the case itself.

docs/parity.md explains them under the same names.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr, svd
from scipy.spatial.distance import cdist

import omiparity as op
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.values import RList
from omiparity.core.fit import Fit
from omiparity.core.views import View, Views
from omiparity.parity.comparison import compare_fits
from tests.at_large.sweep import TIME_LIMIT, Trial
from tests.support import blobs, call_r, in_r

EPSILON = np.finfo(float).eps


def cause_of(trial):
    """The name of the first cause that holds, or None."""
    for name, (methods, holds) in CAUSES.items():
        if trial.method in methods and holds(trial):
            return name
    return None


def _fit(method, trial, x=None, *, without=(), **changes):
    params = {name: value for name, value in trial.case.params.items() if name not in without}
    x = trial.case.problem if x is None else x
    return op.fit(method, x, seed=trial.case.seeds[0], **params | changes)


def _failing(trial):
    return {one.name for one in trial.comparison.failures}


def _distances(trial, *names):
    problem, params = trial.case.problem, trial.case.params
    if isinstance(problem.x, op.Distances):
        return problem.x
    chosen = {name: params[name] for name in names if name in params}
    return op.Distances(op.fit("r:dist", problem, **chosen).values["distances"])


def _kernel(trial):
    """The kernel from its definition, with distances from differences."""
    x, params = trial.case.problem.numbers, trial.ours.params
    if isinstance(trial.case.problem.x, op.Kernel):
        return x
    squares, inner = cdist(x, x, "sqeuclidean"), params["scale"] * x @ x.T + params["offset"]
    return {
        "rbfdot": lambda: np.exp(-params["sigma"] * squares),
        "laplacedot": lambda: np.exp(-params["sigma"] * np.sqrt(squares.round(9))),
        "polydot": lambda: inner ** params["degree"],
        "tanhdot": lambda: np.tanh(inner),
        "vanilladot": lambda: x @ x.T,
    }[params["kernel"]]()


def _spectrum(products):
    """The centred matrix, its eigenvalues, the matrix's rounding, and an eigenvalue's."""
    centred = products - products.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values = np.linalg.eigvalsh(centred)[::-1]
    rounding = 4 * len(values) * EPSILON * np.abs(products).max()
    return centred, values, rounding, 10 * rounding + 2 * len(values) * EPSILON * abs(values).max()


def _follows_from(fit, products):
    """The fields of cmdscale or kpca beside the embedding are those of this matrix."""
    _, values, _, slack = _spectrum(products)
    eig, n = fit.values["eig"], len(values)
    if "pcv" in fit.values:
        eig = n * eig
        ours, expected = fit.values["pcv"] * eig, fit.embedding
    else:
        ours = fit.values["GOF"]
        expected = eig[: fit.embedding.shape[1]].sum() / np.array([abs(eig), eig.clip(0)]).sum(1)
    same = np.allclose(ours, expected, rtol=1e-10, atol=0, equal_nan=True)
    return same and np.abs(eig - values[: len(eig)]).max() <= slack


def _only_loose_axes_differ(ours, theirs, products, tolerance):
    """Rounding turns an eigenvector by about its own size over the gap to the next eigenvalue.

    Axes that it cannot turn by the tolerance must be R's. All must be eigenvectors at right
    angles, each as long as the root of its eigenvalue.
    """
    centred, values, rounding, slack = _spectrum(products)
    real = ours[:, values[: ours.shape[1]] > slack]
    if not (np.abs(real.T @ real - np.diag(values[: real.shape[1]])) <= slack).all():
        return False
    if ((ours[:, real.shape[1] :] ** 2).sum(axis=0) > 2 * slack).any():
        return False
    gaps = -np.diff(values, prepend=np.inf, append=-np.inf)
    firm = np.flatnonzero(np.minimum(gaps[:-1], gaps[1:]) * tolerance > rounding)
    for axis, mine in enumerate(ours.T):
        residual = np.linalg.norm(centred @ mine - values[axis] * mine)
        if values[axis] > rounding and not residual <= 10 * rounding * np.linalg.norm(mine):
            return False
    firm = firm[(firm < max(ours.shape[1], theirs.shape[1])) & (values[firm] > 0)]
    if firm.max(initial=-1) >= min(ours.shape[1], theirs.shape[1]):
        return False
    gaps = [np.abs(ours[:, firm] - sign * theirs[:, firm]).max(axis=0) for sign in (1, -1)]
    return bool((np.minimum(*gaps) <= tolerance * np.nanmax(np.abs(theirs), initial=0)).all())


def _loose_in(trial, theirs, products):
    scale = np.sqrt(len(products)) if trial.method == "kpca" else 1
    embeddings = trial.ours.embedding / scale, theirs.embedding / scale
    return _follows_from(trial.ours, products) and _only_loose_axes_differ(
        *embeddings, products, trial.rules.tolerance
    )


def loose_axes(trial):
    if not trial.both_answered or not _failing(trial) <= {"embedding", "pcv", "eig"}:
        return False
    if trial.method == "kpca":
        products, scale = _kernel(trial), 1
    else:
        shifted = _distances(trial, "metric", "p").condensed + trial.theirs.values["ac"]
        products, scale = -(op.Distances(shifted).square() ** 2) / 2, len(trial.ours.embedding)
    gaps = [
        a - b for a, b in zip(trial.ours.values["eig"], trial.theirs.values["eig"], strict=False)
    ]
    same = np.abs(gaps).max() <= 10 * scale * EPSILON * np.abs(products).max()
    return (same or "eig" not in _failing(trial)) and _loose_in(trial, trial.theirs, products)


def inexact_kernel(trial):
    """R gives the port's answer once it is handed the kernel."""
    if not isinstance(trial.ours, Fit) or trial.ours.params["kernel"] not in (
        "rbfdot",
        "laplacedot",
    ):
        return False
    kernel = _kernel(trial)
    theirs = _fit("r:kpca", trial, op.Kernel(kernel), without=("kernel", "sigma"))
    return compare_fits(trial.ours, theirs, trial.rules).passed or _loose_in(trial, theirs, kernel)


def zero_constant(trial):
    """Both constants are 0 to half of the digits. With R's, the port gives R's answer."""
    if not (trial.both_answered and trial.case.params.get("add")):
        return False
    distances = _distances(trial, "metric", "p").condensed
    constants = [fit.values["ac"] for fit in (trial.ours, trial.theirs)]
    if np.abs(constants).max() > 100 * np.sqrt(EPSILON) * distances.max():
        return False
    shifted = op.Distances(np.maximum(distances + constants[1], 0))
    params = {"dims": trial.ours.params["dims"]}
    again = Trial("cmdscale", replace(trial.case, problem=Problem(shifted), params=params))
    own = op.Distances(distances + constants[0]).square()
    agrees = again.comparison.passed or loose_axes(again)
    return agrees and _loose_in(trial, trial.ours, -(own**2) / 2)


def classical_start(trial):
    """The starts are the same but for rounding, and from R's the port gives R's answer."""
    if not trial.both_answered or "init" in trial.case.params:
        return False
    distances, dims = _distances(trial, "metric"), trial.ours.params["dims"]
    theirs = op.fit("r:cmdscale", distances, dims=dims).embedding
    ours = _fit("py:isoMDS", trial, maxit=0).embedding
    if not np.array_equal(_fit("py:isoMDS", trial, init=ours).embedding, trial.ours.embedding):
        return False
    products = -(distances.square() ** 2) / 2
    return (
        _only_loose_axes_differ(ours, theirs, products, trial.rules.tolerance)
        and compare_fits(_fit("py:isoMDS", trial, init=theirs), trial.theirs, trial.rules).passed
    )


def flat_start(trial):
    """The port's start is classical, with a zero axis. From it, R gives the port's answer."""
    if not (
        "invalid initial configuration" in str(trial.theirs)
        and isinstance(trial.ours, Fit)
        and any("the other axes are zero" in warning for warning in trial.ours.warnings)
    ):
        return False
    start = _fit("py:isoMDS", trial, maxit=0).embedding
    products = -(_distances(trial, "metric").square() ** 2) / 2
    return (
        _only_loose_axes_differ(start, start, products, trial.rules.tolerance)
        and compare_fits(trial.ours, _fit("r:isoMDS", trial, init=start), trial.rules).passed
    )


def slow_search(trial):
    """r:skmeans stopped at its CPU limit. Without that, R ends with the port's answer."""
    if "did not settle" not in str(trial.theirs) or not isinstance(trial.ours, Fit):
        return False
    code = """function(x, k, method, weights, ...) skmeans::skmeans(x, k, method,
      weights = if (is.null(weights)) 1 else c(weights), control = list(...))$cluster"""
    options = {"seed": trial.ours.seed, "packages": ["skmeans"], "time_limit": TIME_LIMIT}
    answer = call_r(code, trial.case.problem.numbers, **trial.ours.params, **options)
    same = np.array_equal(answer.value, trial.ours.labels)
    return same and answer.next_runif == trial.ours.next_runif


def too_few_directions(trial):
    """k exceeds the distinct rows, and R's own answer moves as much under last-bit noise.

    The port's prototypes and value are those of its labels, and as good as R's within `reltol`.
    """
    x, k = trial.case.problem.numbers, trial.case.params["k"]
    if not trial.both_answered or trial.comparison.verdict == "different":
        return False
    labels, ours, theirs = trial.ours.labels, trial.ours.values, trial.theirs.values
    if k <= len(np.unique(x, axis=0)) or labels.min() < 1 or labels.max() > k:
        return False
    weights = trial.case.params.get("weights", np.ones(len(x)))
    rows = weights[:, None] * x / np.linalg.norm(x, axis=1, keepdims=True)
    sums = np.array([rows[labels == label].sum(axis=0) for label in np.unique(labels)])
    lengths, total = np.linalg.norm(sums, axis=1), weights.sum()
    rounding = 8 * x.size * EPSILON
    return (
        np.shape(ours["prototypes"]) == sums.shape
        and np.abs(ours["prototypes"] - sums / lengths[:, None]).max() <= rounding
        and abs(ours["value"] - (total - lengths.sum())) <= rounding * total
        and ours["value"] - theirs["value"] <= trial.ours.params["reltol"] * total
    )


def tied_scores(trial):
    """The scores are R's, and on R's very bits the port's k-means gives R's labels."""
    theirs, params = trial.theirs, trial.case.params
    if not isinstance(theirs, Fit) or _failing(trial) & {"embedding", "ws", "cors"}:
        return False
    if not trial.both_answered:
        if not isinstance(trial.ours, op.InputError):
            return False
        scores = _fit("py:mcca", trial, k=1).embedding
        if not np.allclose(scores, theirs.embedding, rtol=0, atol=1e-8 * np.abs(scores).max()):
            return False
    options = {"k": theirs.values["k"], "iter_max": 100, "nstart": theirs.params["nstart"]}
    return "k" in params and all(
        np.array_equal(
            op.fit("py:kmeans", fit.embedding, seed=fit.seed, **options).labels, fit.labels
        )
        for fit in (trial.ours, theirs)
        if isinstance(fit, Fit)
    )


def singular_signs(trial):
    """R's LAPACK starts elsewhere than SciPy's. From SciPy's start, R finds the port's weights."""
    if not trial.both_answered:
        return False
    params, ours = trial.ours.params, trial.ours.values
    if not any(one.name == "ws" and one.difference > 1e-5 for one in trial.comparison.failures):
        return False  # rounding alone goes that far
    views = [view.numbers for view in trial.case.problem.views.parts.values()]
    if params["standardize"]:
        views = [in_r("function(x) scale(x)", x) for x in views]
    count = len(ours["cors"])
    starts = [svd(x, full_matrices=False)[2][:count].T for x in views]
    own = [in_r("function(x) svd(x)$v", x)[:, :count] for x in views]
    if np.allclose(np.vstack(starts), np.vstack(own), rtol=0, atol=1e-6):
        return False
    penalty = np.array([params["penalty"] or min(4, x.shape[1] ** 0.5) for x in views])
    code = """function(x, ws, ...) do.call(rbind, PMA::MultiCCA(
      x, ws = ws, ncomponents = ncol(ws[[1]]), trace = FALSE, standardize = FALSE, ...)$ws)"""
    options = {"penalty": penalty, "niter": params["niter"], "packages": ["PMA"]}
    weights = in_r(code, RList(views), RList(starts), **options)
    # Its bisection stops at 1e-6, and so bounds what rounding can do to late components.
    return np.allclose(ours["ws"], weights, rtol=0, atol=1e-6)


def collinear(trial):
    """The columns are dependent, and only the likelihood of the one Gaussian differs.

    In each direction that the data lack, the standard deviation is rounding error. A factor of
    ten in each moves the log-likelihood by n·log(10), and no more than that is excused.
    """
    if not _only_a_singular_likelihood_differs(trial):
        return False
    x = trial.case.problem.numbers
    centred = x - x.mean(axis=0)
    rank = np.linalg.matrix_rank(centred)
    gap = trial.ours.values["loglik"] - trial.theirs.values["loglik"]
    independent = x[:, qr(centred, pivoting=True)[2][:rank]]
    one_gaussian = (
        op.fit(f"{side}:Mclust", independent, k=1, modelNames="VVV", seed=1) for side in ("py", "r")
    )
    return (
        abs(gap) <= len(x) * (x.shape[1] - rank) * np.log(10)
        and _criteria_follow(trial, gap)
        and compare_fits(*one_gaussian, trial.rules).passed
    )


def _only_a_singular_likelihood_differs(trial):
    if not (trial.both_answered and trial.theirs.values["modelName"] == "XXX"):
        return False
    x = trial.case.problem.numbers
    dependent = np.linalg.matrix_rank(x - x.mean(axis=0)) < np.count_nonzero(np.ptp(x, axis=0))
    return dependent and _failing(trial) <= {"loglik", "bic", "icl", "BIC"}


def _criteria_follow(trial, gap):
    """BIC and ICL are R's, plus twice the `gap` in log-likelihood where the one Gaussian is."""
    ours, theirs = trial.ours.values, trial.theirs.values
    expected = {name: theirs[name] + 2 * gap for name in ("bic", "icl")}
    if "BIC" in theirs:
        table = np.asarray(theirs["BIC"])
        expected["BIC"] = np.where(table == theirs["bic"], table + 2 * gap, table)
    return all(
        np.allclose(ours[name], value, rtol=trial.rules.tolerance, equal_nan=True)
        for name, value in expected.items()
    )


def zero_mean(trial):
    """The data are centred, so that one Gaussian's mean is nothing but rounding."""
    x = trial.case.problem.numbers
    return _failing(trial) == {"mean"} and all(
        np.abs(fit.values["mean"]).max() <= len(x) * EPSILON * np.abs(x).max()
        for fit in (trial.ours, trial.theirs)
    )


def _scaled(data, factor):
    if isinstance(data, Views):
        views = (View(_scaled(one.data, factor), one.rows) for one in data.parts.values())
        return Views(zip(data.parts, views, strict=True), data.ids)
    return (
        op.Kernel(data.matrix * factor, data.ids) if isinstance(data, op.Kernel) else data * factor
    )


def decomposition(trial):
    """Times 1 + 1e-13 or less, the input moves each such field of R's by a tenth as much or more.

    Unlike last-bit noise this also changes whole numbers, which these methods round at once.
    """
    if not (trial.both_answered and _instability_may_explain(trial)):
        return False
    problem = trial.case.problem.for_method(trial.reference.method.spec, trial.method)
    left = {one.name: one.difference / 10 for one in trial.comparison.failures}
    for steps in range(7, 450, 7):
        near = replace(problem, x=_scaled(problem.x, 1 + steps * EPSILON))
        (moved,) = trial.reference.answer(replace(trial.case, problem=near)).outcomes
        if isinstance(moved, Fit):
            for one in compare_fits(moved, trial.theirs, trial.rules).failures:
                if one.difference >= left.get(one.name, np.nan):
                    del left[one.name]
        if not left:
            return True
    return False


def undecidable(trial):
    return trial.comparison.verdict == "undecidable" and _instability_may_explain(trial)


def _instability_may_explain(trial):
    """The size of a difference says little where R is unstable, so this asks for more."""
    if trial.method == "Mclust":
        return not _only_a_singular_likelihood_differs(trial)  # `collinear` judges that
    if trial.method in ("snf", "spectral", "mcca"):
        return any(_right_on_plain_data(trial, seed) for seed in range(8))
    return True


def _right_on_plain_data(trial, seed):
    """With the same parameters, on views of the same size that have no ties, the port is right."""

    def plain(view, index):
        x = blobs(*view.numbers.shape, spread=1.0, seed=[seed, index])
        return view._replace(data=op.Kernel(x @ x.T) if isinstance(view.data, op.Kernel) else x)

    views = trial.case.problem.views
    parts = {name: plain(view, index) for index, (name, view) in enumerate(views.parts.items())}
    problem = replace(trial.case.problem, x=Views(parts, views.ids))
    params = dict(trial.case.params)
    if seed >= 4 and "k" in params:  # clusters of one or two rows tie on any data
        params["k"] = min(params["k"], max(views.n // 3, 2))
    control = Trial(trial.method, replace(trial.case, problem=problem, params=params))
    return control.both_answered and control.comparison.passed


CAUSES = {
    "zero constant": (("cmdscale",), zero_constant),
    "loose axes": (("cmdscale", "kpca"), loose_axes),
    "inexact kernel": (("kpca",), inexact_kernel),
    "classical start": (("isoMDS",), classical_start),
    "flat start": (("isoMDS",), flat_start),
    "slow search": (("skmeans",), slow_search),
    "too few directions": (("skmeans",), too_few_directions),
    "tied scores": (("mcca",), tied_scores),
    "singular signs": (("mcca",), singular_signs),
    "collinear": (("Mclust",), collinear),
    "zero mean": (("Mclust",), zero_mean),
    "last bit": (("Mclust", "mcca", "snf", "spectral", "kpca", "isoMDS"), undecidable),
    "decomposition": (("Mclust", "mcca", "snf", "spectral"), decomposition),
}

# The share of a method's generated cases that causes may excuse: about 1.5 times what
# docs/parity.md counts. More than that points to a fault, or to a cause that excuses too much.
MOST_EXCUSED = {
    "cmdscale": 0.19,
    "isoMDS": 0.18,
    "kpca": 0.11,
    "spectral": 0.07,
    "snf": 0.06,
    "mcca": 0.045,
    "Mclust": 0.025,
    "skmeans": 0.006,
}
