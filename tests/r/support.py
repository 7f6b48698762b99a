import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from scipy import sparse

import omiparity as op
from omiparity.adapters.r.session import Call, session_for
from omiparity.adapters.r.values import axis_names, is_matrix


def answer(code, /, library=(), **kwargs):
    code = op.R(code, library)
    return session_for(code.library).call(Call(code=code, kwargs=kwargs, watch=True))


def evaluate(code, /, library=(), **kwargs):
    return answer(code, library, **kwargs).value


def assert_same(found, expected):
    """The same types, shapes, names and elements, however deep."""
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_same(list(found.values()), list(expected.values()))
    elif isinstance(expected, list):
        for item, expected_item in zip(found, expected, strict=True):
            assert_same(item, expected_item)
    elif isinstance(expected, pd.DataFrame):
        assert is_matrix(found) == is_matrix(expected)
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, check_exact=True)
    elif isinstance(expected, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(found, expected, check_exact=True)
    elif isinstance(expected, op.Distances):
        assert_same([found.ids, found.condensed], [expected.ids, expected.condensed])
    elif sparse.issparse(expected):
        assert axis_names(found) == axis_names(expected)
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, np.ndarray):
        assert axis_names(found) == axis_names(expected)
        assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
        assert_array_equal(np.asarray(found), np.asarray(expected), strict=True)
    else:
        assert found == expected or (pd.isna(found) and pd.isna(expected))
