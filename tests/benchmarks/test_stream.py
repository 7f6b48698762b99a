"""R's random stream beside R itself."""

from functools import partial

import numpy as np
import pytest

import omiparity as op
from omiparity.adapters.r.session import Call, session_for

TABLE = "R's random stream"
N_DRAWS = 10**6
DRAWS = {
    "`rnorm`": ("rnorm", N_DRAWS),
    "`rexp`": ("rexp", N_DRAWS),
    "`rgamma`, shape 2.5": ("rgamma", N_DRAWS, 2.5),
    "`rpois`, mean 30": ("rpois", N_DRAWS, 30),
    "`rbinom`, 200 trials": ("rbinom", N_DRAWS, 200, 0.3),
    "`sample`, 100 weights": ("sample", 100, N_DRAWS, True, np.arange(1.0, 101)),
}


@pytest.mark.live_r
@pytest.mark.parametrize("work", DRAWS)
def test_a_million_draws(race, work):
    name, *args = DRAWS[work]
    function = "base::sample" if name == "sample" else f"stats::{name}"
    in_r = partial(session_for().call, Call(function=function, args=args, seed=1))
    drawn = race(work, lambda: getattr(op.RStream(1), name)(*args), {"R": in_r})
    assert np.array_equal(drawn, in_r().value)
