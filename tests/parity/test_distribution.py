"""The equivalence test, on draws whose distributions are known."""

import numpy as np
import pytest

from omiparity import Fit, RError
from omiparity.parity.distribution import N_SEEDS, compare_distributions
from omiparity.parity.rules import Rules


def judged(port, reference, n=N_SEEDS, seed=0):
    rng = np.random.default_rng(seed)
    runs = ([draw(rng) for _ in range(n)] for draw in (port, reference))
    return compare_distributions(*runs, Rules())


def normal(mean=0.0, sd=1.0):
    return lambda rng: Fit(values={"a": rng.normal(mean, sd)})


def optima(share, names=(1, 2)):
    """One of two partitions, the rarer with probability `share`."""
    partitions = np.array(names)[[[0, 0, 1, 1], [0, 1, 1, 1]]]
    return lambda rng: Fit(labels=partitions[int(rng.random() < share)])


def sometimes(outcome, share, otherwise):
    return lambda rng: outcome if rng.random() < share else otherwise(rng)


@pytest.mark.parametrize(
    ("port", "reference"),
    [
        (normal(), normal()),
        (optima(0.3, names=(7, 0)), optima(0.3)),
        (optima(0), optima(0)),
        (sometimes(ValueError(), 0.3, normal()), sometimes(RError(), 0.3, normal())),
    ],
)
def test_same_distribution_passes(port, reference):
    assert judged(port, reference).verdict == "same-distribution"


@pytest.mark.parametrize(
    ("port", "reference"),
    [
        (normal(mean=0.6), normal()),
        (normal(sd=0), normal()),
        (normal(sd=3), normal()),
        (normal(sd=1e-3), normal(sd=0)),
        (optima(0.6), optima(0.3)),
        (optima(0), optima(0.3)),
        (sometimes(ValueError(), 0.3, normal()), normal()),
        (sometimes(KeyError(), 0.01, normal()), normal()),
        (sometimes(Fit(values={"a": np.nan}), 0.02, normal()), normal()),
        (sometimes(Fit(), 0.02, normal()), normal()),
        (lambda rng: Fit(values={"b": 1}), normal()),
    ],
)
def test_other_distribution_fails(port, reference):
    assert judged(port, reference).verdict == "different"


@pytest.mark.parametrize("n", [2, 3, 5, 10])
def test_few_seeds_prove_nothing(n):
    for draw in (normal(), optima(0.3)):
        assert not any(judged(draw, draw, n, seed).passed for seed in range(5))


@pytest.mark.exhaustive
def test_error_rates():
    """At the margin, a shift of half a standard deviation, at most about 5% may pass."""
    assert sum(judged(normal(0.52), normal(), seed=seed).passed for seed in range(100)) <= 9
    assert sum(judged(normal(), normal(), seed=seed).passed for seed in range(100)) >= 98
    assert sum(judged(optima(0.1), optima(0.1), seed=seed).passed for seed in range(100)) >= 95
