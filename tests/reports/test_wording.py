"""How numbers are written."""

import pytest

from omiparity.reports.wording import shown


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
