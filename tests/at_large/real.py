"""The cases that a real matrix gives a method."""

from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import omiparity as op
from omiparity.adapters.problem import as_problem
from omiparity.adapters.registry import find_method
from omiparity.adapters.spec import Takes
from omiparity.parity.case import Case
from tests.support import real_matrix_names, real_table

# What a method needs beyond its defaults.
PARAMS = {
    **{name: {"k": 3} for name in ("hclust", "kmeans", "pam", "skmeans", "kkmeans")},
    "consensus": {"k": 3, "reps": 5},
    "nnet": {"size": 1, "MaxNWts": 3000},
}

ENDOTOXIN, YEAST = "human_endotoxin_calvano/expression", "yeast_gse11651/expression"
_BY_PAIRS = {ENDOTOXIN: ("transposed", 500), YEAST: ("transposed", 500)}
_TALL_COHORTS = ("blca", "kirc", "luad", "skcm", "stad", "ucec")
_TALL = [
    *(f"subtypegan_published/{one}/mirna" for one in _TALL_COHORTS),
    "yeast_cellcycle_spellman/expression",
]
_LARGE = [
    *_TALL,
    *(f"tcga_brca_jive/{one}" for one in ("expression", "methylation", "mirna")),
    "tcga_gbm_cancersubtypes/expression",
    "tcga_gbm_sure/copy_number",
    "tcga_gbm_sure/expression",
]
# What stands in for a matrix on which R would take over about 90 s.
TOO_SLOW = {
    "cmdscale": {YEAST: ("transposed", 500)},
    "kpca": _BY_PAIRS | {ENDOTOXIN: ("transposed", 500, "wide kernel")},
    "isoMDS": _BY_PAIRS,
    "spectral": _BY_PAIRS,
    "snf": _BY_PAIRS,
    "nemo": _BY_PAIRS,
    "consensus": _BY_PAIRS,
    "Mclust": {ENDOTOXIN: (45,), YEAST: (300,)} | dict.fromkeys(_TALL, ("transposed", 60)),
    "pdfCluster": dict.fromkeys([ENDOTOXIN, YEAST], ("transposed", 60))
    | dict.fromkeys(_LARGE, ("components", 60)),
}

_table = lru_cache(4)(real_table)


def _cohort(matrix):
    folder = PurePosixPath(matrix).parent
    return [one for one in real_matrix_names() if PurePosixPath(one).parent == folder]


def matrices_for(name):
    """Every matrix. For a method of several views, each cohort's first stands for them all."""
    if Takes.VIEWS not in find_method(f"r:{name}").spec.takes:
        return real_matrix_names()
    return list(dict.fromkeys(_cohort(one)[0] for one in real_matrix_names()))


def forms(name, matrix):
    chosen = TOO_SLOW.get(name, {}).get(matrix, ("whole",))
    # On most matrices kpca's default sigma gives nearly the identity, whose axes show little.
    wider = name == "kpca" and chosen == ("whole",) and "kernel" not in matrix
    return (*chosen, "wide kernel") if wider else chosen


def _mended(tables):
    """The shared samples, without what methods refuse. Missing log ratios become 0."""
    tables = [table.fillna(0.0) for table in tables]
    if len(tables) == 1:
        tables = [table[table.any(axis=1)].drop_duplicates() for table in tables]
    shared = pd.concat(tables, axis=1, join="inner").index
    return [table.loc[shared, table.loc[shared].nunique() > 1] for table in tables]


def real_case(name, matrix, form="whole", *, mended=False):
    """`form` is "whole", "transposed", "components", "wide kernel" or a number of rows."""
    takes, params = find_method(f"r:{name}").spec.takes, dict(PARAMS.get(name, {}))
    names = _cohort(matrix) if Takes.VIEWS in takes else [matrix]
    tables = [_table(one).T if form == "transposed" else _table(one) for one in names]
    if isinstance(form, int):
        rows = np.linspace(0, len(tables[0]) - 1, form).astype(int)
        tables[0] = tables[0].iloc[rows]
    if mended:
        tables = _mended(tables)
    if form == "components" or (mended and name == "pdfCluster"):
        tables = [pd.DataFrame(PCA(3, svd_solver="full").fit_transform(tables[0].fillna(0.0)))]
    if "kernel" in matrix and Takes.KERNEL in takes:
        tables = list(map(op.Kernel, tables))
    elif Takes.VIEWS in takes and len(tables) == 1:  # a lone view is split in two
        tables = [tables[0].iloc[:, ::2], tables[0].iloc[:, 1::2]]
    x = tables[0] if len(tables) == 1 else {f"v{i}": one for i, one in enumerate(tables)}
    y = None
    if name in ("nnet", "silhouette"):
        y = pd.qcut(x.mean(axis=1).rank(method="first"), 3, labels=["low", "middle", "high"])
    if name == "som" and len(x) < 48:
        params |= {"xdim": 4, "ydim": 3}
    if name in ("snf", "spectral") and len(tables[0]) <= 20:
        params |= {"neighbours": 5}
    if name == "mcca" and "pins" in matrix:  # principal component scores
        params |= {"standardize": False}
    if form == "wide kernel":
        params |= {"sigma": 0.5 / x.var().sum(), "dims": 5}
    label = f"{matrix}, {f'{form} rows' if isinstance(form, int) else form}{', mended' * mended}"
    return Case(label, as_problem(x, y), params, (1,))
