import cloudpickle
import numpy as np
import pandas as pd
import pytest

import omiparity as op
from omiparity.adapters.lookup import as_method
from omiparity.adapters.r.values import decode, encode
from tests.support import in_r

X = np.array([[0.0, 1.0], [0.5, 1.0], [9.0, 2.0]])


@pytest.mark.parametrize("given", ["r:nothing", "scipy:nothing", "kmeans", "a b:c"])
def test_other_names_are_not_taken_for_users_modules(given):
    with pytest.raises(op.InputError, match=r"Unknown method|needs an engine"):
        as_method(given)


def test_a_port_gets_a_fresh_array_and_only_what_was_set():
    def port(x, **params):
        x[:] = 0
        return {"given": sorted(params), "type": str(x.dtype)}

    x = X.copy()
    assert op.fit(port, x, k=2, seed=5).values == {"given": ["k"], "type": "float64"}
    assert (x == X).all()
    assert op.fit(lambda x, seed: {"got": seed}, x, seed=5).values == {"got": 5}


def test_a_panic_is_an_error_like_any_other():
    class PanicException(BaseException):
        pass

    def port(x):
        raise PanicException("k is too large")

    with pytest.raises(RuntimeError, match="PanicException: k is too large"):
        op.fit(port, X)


def test_a_file_is_read_anew_after_an_edit(tmp_path):
    path = tmp_path / "port.py"
    for answer in (1, 2):
        path.write_text(f"def port(x):\n    return {{'answer': {answer}}}\n")
        method = cloudpickle.loads(cloudpickle.dumps(as_method("port.py:port", tmp_path)))
        assert op.fit(method, X).values == {"answer": answer}


@pytest.mark.parametrize(
    ("given", "said"),
    [("absent.py:f", "no file"), ("absent_module:f", "No module"), ("numpy:pi", "not a function")],
)
def test_what_cannot_be_loaded_is_bad_input(given, said):
    with pytest.raises(op.InputError, match=said):
        as_method(given)


def test_a_script_needs_only_the_packages_of_its_code(tmp_path):
    code = '# library(no); no::f\nlibrary("MASS")\nf <- function(x) cluster::pam(x, "no::f")\n'
    (tmp_path / "f.R").write_text(code)
    assert as_method("f.R:f", tmp_path).needs == ("MASS", "cluster")


@pytest.mark.live_r
@pytest.mark.parametrize(
    "body", ["cut", "factor(letters[cut])", "list(cluster = cut, embedding = x)"]
)
def test_r_function_gives_labels(tmp_path, body):
    code = f"f <- function(x, n.groups) {{ cut <- cutree(hclust(dist(x)), n.groups); {body} }}"
    (tmp_path / "f.R").write_text(code)
    method = cloudpickle.loads(cloudpickle.dumps(as_method("f.R:f", tmp_path)))
    fit = op.fit(method, pd.DataFrame(X, list("abc")), n_groups=2)
    assert fit.labels.tolist() == [1, 1, 2]
    assert np.array_equal(fit.embedding, X) == ("embedding" in body)


@pytest.mark.live_r
def test_arguments_of_a_default_method_get_their_dots():
    assert op.fit("stats::prcomp", X, rank=1).values["x"].shape == (3, 1)
    with pytest.raises(op.InputError, match="could not load stats::absent"):
        op.fit("stats::absent", X)


@pytest.mark.live_r
@pytest.mark.parametrize(
    "value",
    [
        'matrix(c(1L, NA, 3L, 4L), 2, dimnames = list(c("a", "b"), NULL))',
        'matrix(c(1.5, NA), 1, dimnames = list(NULL, c("a", "b")))',
        'data.frame(f = factor(c("u", NA)), t = c(NA, "v"), l = c(TRUE, NA))',
        'data.frame(n = 1:2, row.names = c("a", "b"))',
        "list(a = 1, a = c(2, 3))",
        "list(1:2, list(b = c(x = 1)))",
    ],
)
def test_values_survive_a_second_trip(value):
    decoded = decode(encode(in_r(f"function() {value}")))
    assert in_r(f"function(v) identical(v, {value})", decoded)
