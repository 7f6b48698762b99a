"""Calls by code and by name: their arguments, their errors, and what they leave behind."""

import pickle

import numpy as np
import pandas as pd
import pytest

import omiparity as op
from omiparity.adapters.r.session import Call, session_for
from omiparity.adapters.users.in_r import RFunction
from omiparity.core.errors import RefusalError
from tests.r.support import answer, evaluate

pytestmark = pytest.mark.live_r

X, Y = np.array([1.0, 2, 4, 8]), np.array([3.0, 5, 9, 17])
DATA = pd.DataFrame({"x": X, "y": Y + np.array([0.1, 0, 0, 0.3]), "status": [1, 1, 0, 1]})
MODEL = {"formula": op.Formula("y ~ x"), "data": DATA}


def call(function, *args, scripts=(), **kwargs):
    given = Call(function=function, args=args, kwargs=kwargs, scripts=scripts, watch=True)
    return session_for().call(given)


def script(folder, text, name="ref.R"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def test_code_and_formulas_are_plain_python_values():
    assert op.R("a::f(); require(b)  # c::g", "d").needs == ("d", "a", "b")
    assert op.R("1", ["d"]) == op.R("1", "d")
    formula = pickle.loads(pickle.dumps(op.Formula("y ~ x")))
    assert (type(formula), formula, formula.text, str(formula)) == (op.Formula, *["y ~ x"] * 3)
    assert formula in {"y ~ x"}
    with pytest.raises(op.InputError, match="formula is text"):
        op.Formula("y + x")


def test_code_sees_its_arguments_and_library():
    assert evaluate("d <- ginv(x)\nd[1, 1] * `a b`", "MASS", x=2 * np.eye(2), **{"a b": 4}) == 2


def test_a_formula_sees_the_other_arguments_and_attached_packages():
    fit = call("stats::lm", op.Formula("offset ~ x"), data=DATA, offset=2 * X).value
    assert fit["coefficients"].tolist() == pytest.approx([0, 0], abs=1e-12)
    formula = op.Formula("y ~ I(scale * x)")
    slope = evaluate("coef(lm(f[[1]]))[[2]]", f=[formula], x=X, y=Y, scale=4)
    assert slope == pytest.approx(0.5)
    cox = call("survival::coxph", op.Formula("Surv(y, status) ~ 1"), data=DATA).value
    assert cox["loglik"] == pytest.approx(-np.log(4 * 3 * 1))


def test_a_column_does_not_mask_an_argument_of_its_name():
    data = DATA.assign(weights=9.0)
    fit = call("stats::lm", MODEL["formula"], data=data, weights=X).value
    assert fit["weights"].tolist() == X.tolist()


@pytest.mark.parametrize("text", ["y ~ x; 1", "c(y ~ x)", "y ~", "'~'", "f <- y ~ x"])
def test_a_formula_is_a_single_formula(text):
    with pytest.raises(op.RSetupError):
        evaluate("f", f=op.Formula(text))


def test_code_can_be_an_argument():
    power = op.R("function(x) x^k")
    assert call("base::sapply", X, FUN=op.R("sqrt")).value[2] == 2
    assert evaluate("f(3)", f=power, k=2) == 9
    assert evaluate("mean(1:3)", mean=op.R("mean")) == 2
    assert evaluate("f(diag(2))[1]", f=op.R("ginv", "MASS")) == 1


@pytest.mark.live_r("mclust")
def test_a_functions_package_is_attached():
    found = call("mclust::Mclust", np.r_[X, X + 100], G=2, verbose=False, warn=False)
    assert found.value["classification"].tolist() == [1] * 4 + [2] * 4
    assert found.unused == ()


STATE = """list(search(), ls(globalenv()), options("digits", "contrasts", "mine"), getwd(),
    Sys.getenv("MINE"), Sys.getlocale("LC_COLLATE"), RNGkind(), .libPaths(), sink.number(),
    methods::isClass("Mine"), methods::isGeneric("mine"))"""


@pytest.mark.parametrize(
    "code",
    [
        "library(MASS)",
        "1; library(survival); attach(list(x = 1))",
        "detach('package:stats')",
        "leak <<- 1; assign('lapply', function(...) 0, globalenv())",
        "options(digits = 3, contrasts = NULL, mine = 1); stop('and then fails')",
        "setwd(tempdir()); .libPaths(tempdir()); sink(tempfile())",
        "Sys.setenv(MINE = 'a=b'); Sys.setlocale('LC_COLLATE', 'C'); RNGkind('Wich')",
        "setClass('Mine', list(a = 'list')); setGeneric('mine', function(x) 1)",
    ],
)
def test_a_call_leaves_nothing_behind(code):
    before = evaluate(f"deparse({STATE})").tolist()
    evaluate(f"try({{ {code} }}, silent = TRUE); NULL" if "stop" in code else f"{code}; NULL")
    assert evaluate(f"deparse({STATE})").tolist() == before


def test_the_order_of_libraries_is_that_of_each_call():
    for libraries in ["MASS", "survival"], ["survival", "MASS"], ["MASS"]:
        assert evaluate("search()[2]", libraries) == f"package:{libraries[-1]}"


def test_a_script_starts_afresh_each_time(tmp_path):
    path = script(tmp_path, 'seen <- exists("ginv")\nlibrary(MASS)\nf <- function() seen')
    assert [call("f", scripts=[path]).value for _ in range(2)] == [False, False]


def test_options_that_a_namespace_sets_on_loading_stay():
    session_for().close()
    code = "loadNamespace('Matrix'); loadNamespace('parallel'); names(options())"
    assert set(evaluate(code)) == set(evaluate("names(options())"))


@pytest.mark.parametrize(
    "code",
    [
        "1 +* 2",
        "eval(parse(text = '1 +* 2'))",
        "library(notapackage)",
        "f <- function() notapackage::f(); f()",
        "stats::not_exported(1)",
        "sapply(1:2, function(i) typo(i))",
        "do.call('typo', list())",
        "sapply(1, 'typo')",
        "mean(typo)",
        "lm(mpg ~ typo, mtcars)",
        "Matrix::t(typo)",
        "(function(x) x)(1, k = 2)",
        "(function(x) x)(1, k = 2, j = 3)",
        "(function(x) x)(x = 1, x = 2)",
        "(function(x) x + 1)()",
        "rnorm()",
        "sqrt(1, 2)",
        "read.csv('absent.csv')",
        "readRDS('absent.rds')",
        "source('absent.R')",
        "tryCatch(typo, error = function(e) stop('step 1 failed: ', conditionMessage(e)))",
    ],
)
def test_set_up_errors_are_not_an_answer(code):
    with pytest.raises(op.RSetupError) as caught:
        evaluate(code)
    assert not isinstance(caught.value, RefusalError)
    assert pickle.loads(pickle.dumps(caught.value)).r_message in str(caught.value)


@pytest.mark.parametrize(
    "code",
    [
        "stop('gene not found')",
        "stop(\"the object 'x' not found in any sample is dropped\")",
        "kmeans(1:3, 5)",
        "solve(matrix(0, 2, 2))",
        "if (NA) 1",
        "diag(2)[3, 3]",
        "t.test(1)",
        "try(typo, silent = TRUE); stopifnot(1 > 2)",
    ],
)
def test_refusals_stay_refusals(code):
    with pytest.raises(op.RError):
        evaluate(code)


def test_set_up_errors_are_known_in_any_language():
    with pytest.raises(op.RSetupError):
        evaluate("Sys.setenv(LANGUAGE = 'de'); bindtextdomain(NULL); typo(1)")
    with pytest.raises(op.RSetupError, match="could not find"):
        evaluate("typo(1)")


def test_the_files_of_this_call_are_listed(tmp_path, monkeypatch):
    folder = tmp_path.resolve()
    monkeypatch.chdir(folder)
    evaluate("x <- 1; saveRDS(x, 'a.rds'); save(x, file = 'b.rda'); write.csv(x, 'c.csv')")
    for name in "def":
        script(folder, "1\n", name)
    script(folder, "w <- readLines('d')", "helper.R")
    path = script(
        folder,
        """source("helper.R")
        f <- function() {
          readRDS("a.rds"); load("b.rda"); read.csv("c.csv"); scan("e"); close(gzfile("f"))
          try(readLines("absent"), silent = TRUE)
          writeLines("1", "out"); readLines("out"); cat(1, file = "log", append = TRUE)
          packageDescription("MASS"); data(iris); cat(1, file = own <- tempfile()); scan(own)
        }""",
    )
    names = ["helper.R", "d", "a.rds", "b.rda", "c.csv", "e", "f", "absent"]
    expected = tuple(str(folder / name) for name in names)
    assert call("f", scripts=[path]).files == expected
    assert answer("1").files == ()
    assert {*expected, str(path)} <= set(session_for().used_files())
    with pytest.raises(op.RError) as caught:
        evaluate("stop(readLines('d'))")
    assert caught.value.files == (str(folder / "d"),)


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "unused"),
    [
        ("stats::t.test", [X, Y], {"equal_var": True, "var.equal": True}, ("equal_var",)),
        ("stats::t.test", [], {"x": X, "alt": "less", "typo": 1}, ("typo",)),
        ("base::mean", [X], {"na_rm": True, "trim": 0}, ("na_rm",)),
        ("stats::median", [X], {"skipna": True}, ("skipna",)),
        ("stats::lm", [], MODEL | {"weights": X, "tol": 1e-9, "subset": [1, 2, 3]}, ()),
        ("stats::glm", [], MODEL | {"maxit": 3}, ()),
        ("survival::coxph", [op.Formula("Surv(y, status) ~ x"), DATA], {"iter.max": 2}, ()),
        ("base::sapply", [[]], {"FUN": op.R("round"), "digits": 1}, ()),
        ("base::sum", [X], {"anything": 1}, ()),
        ("base::ifelse", [True], {"yes": 1, "no": 2}, ()),
        ("wrapper", [X], {"equal_var": True, "mu": 1}, ("equal_var",)),
        ("lazy", [X], {"only_if_empty": 1}, ()),
        ("passes_on", [X], {"only_if_empty": 1}, ()),
        ("collects", [X], {"k": 1}, ()),
        ("quotes", [X], {"k": 1}, ()),
    ],
)
def test_only_swallowed_arguments_are_unused(tmp_path, function, args, kwargs, unused):
    text = """wrapper <- function(x, ...) t.test(x, ...)$p.value
        lazy <- function(x, only_if_empty, ...) if (length(x)) 1 else only_if_empty
        passes_on <- function(x, ...) lazy(x, ...)
        collects <- function(x, ...) if (anyNA(x)) list(...)
        quotes <- function(x, ...) names(match.call())"""
    assert call(function, *args, scripts=[script(tmp_path, text)], **kwargs).unused == unused


def test_arguments_that_code_does_not_mention_are_unused():
    assert answer("mean(x, trim = 0)  # k\nlist()$k", x=X, trim=0.1, k=1).unused == ("trim", "k")
    assert answer("lm(f)", f=op.Formula("y ~ x"), x=X, y=Y).unused == ()
    assert answer("get(paste0('x', 1))", x1=1).unused == ()


def test_a_function_needs_only_the_packages_that_it_can_reach(tmp_path):
    path = script(tmp_path, "f <- function(x, k = 2, ...) MASS::ginv(x)\ng <- function() no::f()")
    assert RFunction("f", path).needs == ("MASS",)
    assert RFunction("f", path).argument_names() == ("x", "k", "...")
    assert RFunction("stats::t.test").argument_names()[:4] == ("x", "...", "y", "alternative")
    assert RFunction("base::sum").argument_names() == ("...", "na.rm")
