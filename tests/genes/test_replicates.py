import pytest
from numpy.testing import assert_array_equal

from omiparity.adapters.methods.timesvector.design import design_of


def test_a_repeated_column_is_a_replicate():
    design = design_of(["a_1", "a_1#2", "a_2", "b_1", "b_2", "b_2#2"], 6, None, None)
    assert design.times == ("1", "2")
    assert_array_equal(design.cells, [0, 0, 1, 2, 3, 3])


def test_rs_name_for_a_repeated_column_is_a_question():
    with pytest.raises(ValueError, match="replicate of D2"):
        design_of(["a_D2", "a_D2.1", "b_D2", "b_D2.1"], 4, None, None)
