import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omiparity import datasets
from omiparity.datasets.bundles import BUNDLES

NOISE = np.random.default_rng(0).normal(size=(40, 30))


@pytest.mark.parametrize(
    ("name", "view"), [(name, view) for name in BUNDLES for view in BUNDLES[name].views]
)
def test_a_bundled_view_is_logged_just_where_its_source_gives_counts(name, view):
    raw = datasets.load(name, [view], raw=True).views[view]
    assert datasets.propose_preparation(raw).steps == list(BUNDLES[name].views[view])
    assert datasets.propose_preparation(datasets.load(name, [view]).views[view]).steps == []


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        (1e6 * 2**NOISE, ["log"]),
        (np.floor(np.exp(1.5 * NOISE - 1.5)), ["log"]),
        (8 + NOISE, []),
        (100 / (1 + np.exp(NOISE)), []),
        (NOISE > 2, []),
        (np.ones((5, 3)), []),
        (NOISE * ([1] * 29 + [1000]), ["drop_constant", "zscore"]),
        (np.where(NOISE > 3, np.nan, NOISE), ["drop_missing", "impute"]),
        (np.tile(NOISE, 70), [{"step": "top_variance", "n": 2000}]),
    ],
    ids=[
        *("intensities", "sparse counts", "logarithms", "percentages", "mutations", "constant"),
        *("mixed units", "gaps", "wide"),
    ],
)
def test_each_kind_of_values_gets_its_steps(values, steps):
    assert datasets.propose_preparation(pd.DataFrame(values, dtype=float)).steps == steps


@given(st.integers(0, 1000), st.floats(-3, 12), st.booleans(), st.booleans())
def test_the_proposed_steps_run_and_leave_no_gap(seed, power, exponentiate, gaps):
    values = np.random.default_rng(seed).normal(size=(12, 6))
    values = 10**power * (np.exp(2 * values) if exponentiate else values)
    values[0, :3] = np.nan if gaps else 0
    view = pd.DataFrame(values)
    prepared = datasets.preprocess(view, datasets.propose_preparation(view).steps)
    assert np.isfinite(prepared.to_numpy()).all()
