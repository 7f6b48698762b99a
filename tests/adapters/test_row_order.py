import numpy as np
import pandas as pd
import pytest

import omiparity as op
from tests.support import blobs

X = pd.DataFrame(blobs(12, 3), [f"s{row}" for row in range(12)])
SIZES = pd.Series(np.arange(1.0, 13), X.index)


def test_a_parameter_that_names_the_rows_follows_them():
    fits = (op.fit("py:hclust", X, method="average", members=one) for one in (SIZES, SIZES[::-1]))
    assert op.compare(*fits).verdict == "identical"
    with pytest.raises(ValueError, match="members has no entry for s0"):
        op.fit("py:hclust", X, members=SIZES.rename({"s0": "other"}))


def test_identifiers_in_another_order_do_not_rename_a_kernel():
    with pytest.raises(ValueError, match="another order"):
        op.Kernel(X @ X.T, ids=list(X.index[::-1]))
