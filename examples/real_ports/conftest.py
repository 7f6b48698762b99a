"""Made-up inputs. numpy keeps RandomState's draws the same in every version."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import omiparity as op

GENES = [f"gene{number}" for number in range(1, 61)]
SAMPLES = [f"sample{number}" for number in range(1, 13)]


@pytest.fixture
def parity(parity):
    """These ports do not crash, so no further process need import them."""
    in_this_process = partial(parity, isolate=False)
    in_this_process.call_r = parity.call_r
    return in_this_process


@pytest.fixture
def rng():
    return np.random.RandomState(1)


@pytest.fixture
def samples():
    """Two arms, spread over three batches."""
    columns = {"arm": list("ab") * 6, "batch": list("uuuuvvvvwwww")}
    return pd.DataFrame(columns, SAMPLES, dtype="category")


@pytest.fixture
def counts(rng, samples):
    """Negative binomial reads, genes by samples. The arm changes the first 10 genes."""
    effect = np.r_[rng.normal(0, 1.5, 10), np.zeros(50)]
    mean = rng.lognormal(4.5, 1.3, (60, 1)) * rng.uniform(0.6, 1.6, 12)
    mean *= 2 ** np.outer(effect, samples["arm"] == "b")
    size = rng.lognormal(0, 0.5, (60, 1)) / (0.05 + 3 / mean.mean(axis=1, keepdims=True))
    reads = rng.negative_binomial(size, size / (size + mean))
    return op.matrix(pd.DataFrame(reads, GENES, SAMPLES))


@pytest.fixture
def expression(rng, samples):
    """Log intensities of 40 genes, with effects of the batch and the arm."""
    values = rng.normal(8, 2, (40, 1)) + rng.normal(size=(40, 12)) * rng.lognormal(-1, 0.4, (40, 1))
    values += rng.normal(0, 0.7, (40, 3))[:, samples["batch"].cat.codes]
    values[:8] += np.outer(rng.normal(0, 2, 8), samples["arm"] == "b")
    return op.matrix(pd.DataFrame(values.round(4), GENES[:40], SAMPLES))


@pytest.fixture
def patients(rng):
    """A trial of three arms. `cause` is 0 for censoring, and 1 or 2 for competing events."""
    age, arm = rng.normal(60, 10, 90).round(1), rng.randint(3, size=90)
    risk = 0.04 * (age - 60) + 0.4 * arm
    cause = rng.choice(3, 90, p=[0.25, 0.45, 0.3])
    columns = {"time": rng.exponential(30 * np.exp(-risk)).round(3), "status": np.sign(cause)}
    columns |= {"cause": cause, "age": age, "arm": pd.Categorical.from_codes(arm, list("abc"))}
    return pd.DataFrame(columns | {"visits": rng.poisson(np.exp(1 + risk))})


@pytest.fixture
def pvalues(rng):
    """A fifth of the hypotheses are false."""
    return np.r_[rng.uniform(size=160), rng.uniform(size=40) ** 8]


@pytest.fixture
def points(rng):
    """Four clusters of unequal size, and some outliers."""
    centres = np.repeat(rng.normal(0, 4, (4, 3)), [24, 18, 12, 9], axis=0)
    return np.r_[centres + rng.normal(size=centres.shape), rng.normal(0, 9, (5, 3))].round(4)
