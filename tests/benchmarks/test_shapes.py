"""Every method on every shape, beside R, with peak memory."""

from functools import partial

import pytest

import omiparity as op
from omiparity.core.errors import RError, TimeLimitError
from tests.benchmarks.conftest import median_seconds
from tests.benchmarks.engines import reference_of, third_parties
from tests.benchmarks.shapes import PARAMS, WITHOUT_R, shapes_of, work

TABLE = "Every method on every shape"
LARGE = ("10×", "wide", "tall")  # where memory shows above the noise of R's heap
PATIENCE = 5.0  # seconds for R, or else four times ours
CELLS = [(name, label) for name in PARAMS | WITHOUT_R for label in shapes_of(name)]


def in_r(name, label, x, params, limit):
    """R's seconds, and the fields of a row that tell how it went."""
    reference = reference_of(name)
    if label in LARGE:
        reference.session().close()  # a heap that earlier work has grown hides R's need
    small, small_params = work(name, shapes_of(name)["tiny"])
    op.fit(reference, small, **small_params)
    run = partial(op.fit, reference, x, time_limit=limit, **params)
    try:
        first = run()
    except TimeLimitError:
        return limit, {"stopped": True}
    seconds = first.seconds if first.seconds > 1 else median_seconds(run)
    return seconds, {"peer_bytes": first.peak_bytes if label in LARGE else None}


@pytest.mark.parametrize(("name", "label"), CELLS)
def test_shape(race, name, label):
    x, params = work(name, shapes_of(name)[label])
    ours = partial(op.fit, f"py:{name}", x, **params)
    peers, goal, fields = {}, None, {}
    if name in PARAMS:
        try:
            seconds, fields = in_r(name, label, x, params, max(PATIENCE, 4 * ours().seconds))
            peers, goal = {"R": seconds, **third_parties(name, x, params)}, ("R", 2)
        except RError:
            assert (name, label) == ("kkmeans", "k 200")  # R's stops at a cluster of one row
    assert race(f"`{name}`", ours, peers, goal, column=label, **fields).fields()
