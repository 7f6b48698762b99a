"""How numbers and scores are worded."""

import pytest

from omiparity.reports.wording import shown
from omiparity.scores.declared.adjusted import SCORE
from omiparity.scores.settings import ScoreSettings


@pytest.mark.parametrize(
    ("value", "form", "expected"),
    [
        (-0.0004, ".3f", "0.000"),
        (-0.0, ".2f", "0.00"),
        (-0.001, ".0%", "0%"),
        (-0.0006, ".3f", "-0.001"),
        (-100, ".0f", "-100"),
        (float("-inf"), ".2f", "-inf"),
    ],
)
def test_a_rounded_zero_has_no_sign(value, form, expected):
    assert shown(value, form) == expected


def test_the_default_covariates_read_as_a_sentence():
    assert "of age and sex (where known) was tested" in SCORE.wording(ScoreSettings())
