"""A fault that is planted in a port must fail the sweep, with no cause to excuse it."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from omiparity.adapters.problem import as_problem
from omiparity.adapters.registry import find_method
from omiparity.parity.comparison import compare_fits
from tests.at_large.causes import cause_of, collinear, too_few_directions
from tests.at_large.generated import generated_case
from tests.at_large.sweep import Trial
from tests.support import blobs


def wider_kernel(affinity):
    return lambda gaps, neighbours, sigma: affinity(gaps, neighbours, sigma * 1.001)


def one_more_round(fuse):
    return lambda affinities, neighbours, rounds: fuse(affinities, neighbours, rounds + 1)


def first_row_moved(spectral_labels):
    def faulty(network, k):
        labels, warnings = spectral_labels(network, k)
        labels[0] = labels[0] % k + 1
        return labels, warnings

    return faulty


def looser_bound(sparse_direction):
    return lambda pull, bound: sparse_direction(pull, bound * 1.01)


def rows_too_long(unit_rows):
    return lambda x: unit_rows(x) * (1 + 1e-6)


def _planted(name, module, function, fault):
    live = pytest.mark.live_r(*find_method(f"r:{name}").needs)
    return pytest.param(name, module, function, fault, id=f"{name}-{fault.__name__}", marks=live)


@pytest.mark.parametrize(
    ("name", "module", "function", "fault"),
    [
        _planted("snf", "snf", "affinity", wider_kernel),
        _planted("snf", "snf", "fuse", one_more_round),
        _planted("spectral", "snf", "affinity", wider_kernel),
        _planted("spectral", "snf", "spectral_labels", first_row_moved),
        _planted("mcca", "mcca.port", "sparse_direction", looser_bound),
        _planted("skmeans", "skmeans.port", "unit_rows", rows_too_long),
    ],
)
def test_no_cause_excuses_a_planted_fault(name, module, function, fault, monkeypatch, request):
    count = 60 if request.config.getoption("--exhaustive") else 10
    sound = [Trial(name, generated_case(name, number)) for number in range(count)]
    module = import_module(f"omiparity.adapters.methods.{module}")
    monkeypatch.setattr(module, function, fault(getattr(module, function)))
    failed, excused = 0, []
    for before in sound:
        # Where R's own answer is unstable, nothing can be told from a difference.
        if before.both_answered and before.comparison.passed:
            after = Trial(name, before.case)
            failed += not after.comparison.passed
            if not after.comparison.passed and (cause := cause_of(after)):
                excused.append((cause, str(after)))
    assert not excused
    assert failed >= count // 4


def _trial(name, x, **params):
    return Trial(name, replace(generated_case(name, 0), problem=as_problem(x), params=params))


def _with_answer(trial, labels=None, **values):
    labels = trial.ours.labels if labels is None else labels
    trial.ours = replace(trial.ours, labels=labels, values={**trial.ours.values, **values})
    trial.comparison = compare_fits(trial.ours, trial.theirs, trial.rules)
    assert not trial.comparison.passed
    return trial


@pytest.mark.live_r("skmeans")
@pytest.mark.parametrize("fault", ["labels", "prototypes", "value"])
def test_too_few_directions_checks_the_answer(fault):
    trial = _trial("skmeans", blobs(3, 4)[np.arange(12) % 3], k=4, method="pclust")
    assert too_few_directions(trial)
    wrong = {
        "labels": np.roll(trial.ours.labels, 1),
        "prototypes": trial.ours.values["prototypes"] * (1 + 1e-6),
        "value": -1e-6,
    }
    verdict = trial.comparison
    _with_answer(trial, **{fault: wrong[fault]})
    trial.comparison = verdict  # the answer itself must give the fault away
    assert cause_of(trial) is None


@pytest.mark.live_r("mclust")
@pytest.mark.parametrize(
    "shifts",
    [{"loglik": 200, "bic": 400, "icl": 400}, {"loglik": 1}, {"bic": 1}, {"icl": 1}],
    ids=str,
)
def test_collinear_checks_the_likelihood(shifts):
    x = blobs(30, 3)
    trial = _trial("Mclust", np.c_[x, x[:, 0] + x[:, 1]], k=1, modelNames="VVV")
    assert collinear(trial)
    wrong = {name: trial.ours.values[name] + shift for name, shift in shifts.items()}
    assert cause_of(_with_answer(trial, **wrong)) is None
