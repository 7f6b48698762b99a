"""Every port against live R. docs/parity.md has the command and the results."""

from math import ceil

import pytest

from omiparity.adapters.registry import all_methods, find_method
from tests.at_large.causes import MOST_EXCUSED, cause_of
from tests.at_large.generated import GENERATORS, generated_case
from tests.at_large.real import forms, matrices_for, real_case
from tests.at_large.sweep import Trial


def _for(name, *values, label=""):
    live = pytest.mark.live_r(*find_method(f"r:{name}").needs)
    return pytest.param(name, *values, id=f"py:{name}{label}", marks=live)


@pytest.fixture
def run(record_property):
    """Judges a case and enters it in the table. The test fails later, so that all cases count."""

    def judged(sweep, name, case):
        trial = Trial(name, case)
        comparison = trial.comparison
        cause = "" if comparison.passed else cause_of(trial)
        row = [sweep, name, str(comparison.verdict), comparison.compared_values, cause]
        record_property("at_large", row)
        if cause is None or (comparison.passed and comparison.omitted):
            judged.unexplained.append(str(trial))
        judged.excused += bool(cause)
        return comparison

    judged.unexplained, judged.excused = [], 0
    return judged


def test_every_port_is_swept():
    methods = all_methods()
    ports = {one.spec.name for one in methods.values() if one.engine == "py"}
    assert {name for name in ports if f"r:{name}" in methods} == set(GENERATORS)


@pytest.mark.parametrize("name", list(map(_for, GENERATORS)))
def test_generated(name, run, request):
    wanted = 1000 if request.config.getoption("--exhaustive") else 5
    compared = 0
    for number in range(2 * wanted + 10):
        compared += run("Generated", name, generated_case(name, number)).compared_values
        if compared == wanted:
            break
    assert not run.unexplained, "\n".join(run.unexplained)
    assert compared == wanted
    assert run.excused <= ceil(MOST_EXCUSED.get(name, 0) * wanted)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "matrix"),
    [_for(name, one, label=f"-{one}") for name in GENERATORS for one in matrices_for(name)],
)
def test_real(name, matrix, run):
    compared = False
    for form in forms(name, matrix):
        comparison = run("Real", name, real_case(name, matrix, form))
        if comparison.verdict == "both-refuse":
            comparison = run("Real", name, real_case(name, matrix, form, mended=True))
        compared |= comparison.compared_values
    assert not run.unexplained, "\n".join(run.unexplained)
    assert compared
