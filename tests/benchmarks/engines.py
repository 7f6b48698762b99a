"""One method on each of its engines."""

from functools import partial

import pytest

import omiparity as op
from omiparity.adapters.registry import all_methods, find_method

THIRD_PARTIES = {"scipy": "SciPy", "sklearn": "scikit-learn"}
# scikit-learn's solve another problem, or take other parameters.
_UNLIKE = {"Mclust", "isoMDS", "nnet"}


def reference_of(name):
    reference = find_method(f"r:{name}")
    if reason := reference.unavailable():
        pytest.skip(reason)
    return reference


def third_parties(name, x, params):
    return {
        shown: partial(op.fit, f"{engine}:{name}", x, **params)
        for engine, shown in THIRD_PARTIES.items()
        if f"{engine}:{name}" in all_methods() and name not in _UNLIKE
    }
