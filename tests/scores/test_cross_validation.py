import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import omiparity as op
from tests.support import blobs

X = blobs(60, 4, spread=0.8)
Y = np.array([10, 2, 33])[np.arange(60) % 3]
NEAREST = KNeighborsClassifier(1)


def test_it_agrees_with_scikit_learn_on_the_same_folds():
    y = np.where(np.arange(60) < 12, 2, Y)
    found = op.cross_validate(NEAREST, X, y, folds=4, seed=3)
    folds = found.predictions["fold"]
    expected = cross_val_predict(NEAREST, X, y, cv=PredefinedSplit(folds))
    assert_array_equal(found.predictions["predicted"], expected)
    assert_array_equal(found.confusion, metrics.confusion_matrix(y, expected))
    assert found.accuracy == metrics.accuracy_score(y, expected) < 1
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, expected))
    assert_allclose(found.fold_accuracy, pd.Series(y == expected).groupby(folds).mean())
    assert found.baseline == 28 / 60


def test_folds_are_stratified_and_follow_the_seed():
    first, again, other = (op.cross_validate(NEAREST, X, Y, folds=7, seed=s) for s in (1, 1, 2))
    counts = pd.crosstab(first.predictions["fold"], Y).to_numpy()
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1
    assert first.predictions.equals(again.predictions)
    assert not first.predictions["fold"].equals(other.predictions["fold"])


def test_labels_are_matched_by_identifier_and_unknown_ones_left_out():
    ids = [f"s{row}" for row in range(60)]
    y = pd.Series(Y, ids).where(np.arange(60) > 1)[:2:-1]
    found = op.cross_validate(NEAREST, pd.DataFrame(X, ids), y)
    assert (found.n_left_out, list(found.predictions.index)) == (3, ids[3:])
    assert found.accuracy == op.cross_validate(NEAREST, X[3:], Y[3:]).accuracy


def test_precomputed_distances_are_split_both_ways():
    marked = KNeighborsClassifier(1, metric="precomputed")
    found = op.cross_validate(marked, op.Distances(cdist(X, X)), Y)
    assert found.predictions.equals(op.cross_validate(NEAREST, X, Y).predictions)


@pytest.mark.parametrize("engine", ["py", pytest.param("r", marks=pytest.mark.live_r("nnet"))])
@pytest.mark.parametrize("classes", [[10, 2], ["z", "a", "m"]])
def test_a_networks_outputs_are_read_as_classes(engine, classes):
    x, y = blobs(60, 4, len(classes), spread=6), np.resize(classes, 60)
    assert op.cross_validate(f"{engine}:nnet", x, y, size=3, decay=0.01).accuracy == 1


@pytest.mark.parametrize(
    ("method", "y", "params", "message"),
    [
        ("py:kmeans", Y, {}, "not supervised"),
        ("py:silhouette", Y, {}, "cannot predict"),
        (LinearRegression(), Y, {}, "LinearRegression"),
        (NEAREST, np.ones(60), {}, "two classes"),
        (NEAREST, X[:, 0], {}, "two rows or more"),
        (NEAREST, Y[1:], {}, "one length"),
        (NEAREST, Y, {"folds": 1}, "from 2 to 60"),
    ],
)
def test_refusals_name_their_cause(method, y, params, message):
    with pytest.raises(op.InputError, match=message):
        op.cross_validate(method, X, y, **params)
