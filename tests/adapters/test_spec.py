import pytest

from omiparity.adapters.spec import Param


@pytest.mark.parametrize("kind", [int, float])
def test_a_parameter_keeps_within_its_range(kind):
    param = Param("share", kind, 0, "", minimum=0, maximum=1)
    assert [param.checked(value, "mine") for value in (0, 1)] == [0, 1]
    for value in (-1, 2):
        with pytest.raises(ValueError, match=r"share must be .* 0 .* 1, not"):
            param.checked(value, "mine")
