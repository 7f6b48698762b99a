"""Reading R code in Python, against R's own parser."""

import pytest

from omiparity.adapters.r.script import (
    leading_libraries,
    named_packages,
    reachable_code,
    statements,
)
from tests.r.support import evaluate

AWKWARD = r"""
a <- function(x, y = function(z) z)
  if (x)
    1 else
    2
"b" = \(x) {
  if (x) 1   # an else may follow on the next line, but only inside braces

  else 2;
  for (i in x[[y[1]]])
    repeat
      break
  x
  -1
  (x
   -1)
  function()
  { 1; 2 }
}
`c d` <- r"---(a )" # not a comment
)---"; e <- '\'#'; 1e-3 -> f
g <- x %in%
  y |>
  h(); 0x1p-2; 5L; .5i; ..1; x$`if`; x@y; a:::b; -
  1; ~
  x; 2 ** 3; x <- - 1; x < -1; é <- "é"
"""

SAME_PARSE = """
    parsed <- function(text) as.list(parse(text = text, keep.source = FALSE, encoding = "UTF-8"))
    identical(parsed(code), unlist(lapply(pieces, function(piece) {
      if (length(parsed(piece)) == 1) parsed(piece) else list("not one statement")
    }), recursive = FALSE))"""

# Every R file that R and its packages install and that parses: demos, scripts, vignettes, tests.
INSTALLED_SCRIPTS = r"""
    paths <- list.files(c(.libPaths(), R.home("share")), "[.][Rr]$", full.names = TRUE,
                        recursive = TRUE)
    texts <- lapply(paths, function(path) paste(readLines(path, warn = FALSE), collapse = "\n"))
    parses <- function(text) length(tryCatch(parse(text = text), error = function(e) NULL)) > 0
    setNames(texts, paths)[vapply(texts, function(text) validUTF8(text) && parses(text), NA)]"""


def splits_as_r_does(code):
    return evaluate(SAME_PARSE, code=code, pieces=[" ".join(one) for one in statements(code)])


@pytest.mark.live_r
def test_awkward_code_splits_as_in_r():
    assert splits_as_r_does(AWKWARD)
    assert statements("\ufeff" + AWKWARD.replace("\n", "\r\n")) == statements(AWKWARD)


@pytest.mark.live_r
@pytest.mark.parametrize("most", [60, pytest.param(None, marks=pytest.mark.exhaustive)])
def test_real_scripts_split_as_in_r(most):
    scripts = list(evaluate(INSTALLED_SCRIPTS).items())
    assert len(scripts) > 20
    chosen = scripts[:: max(len(scripts) // most, 1)] if most else scripts
    assert [path for path, code in chosen if not splits_as_r_does(code)] == []


def test_comments_layout_and_other_functions_do_not_matter():
    before = "k <- 2\nf <- function(x) {\n  g(x, k)\n}\ng <- function(x, k) x^k\nh <- function() 1"
    after = """k<-2  # the power
        other.one <- function() absent::f()
        f <- function(x) { g(x,
                             k) }
        g <- function(x, k) x ^ k
        h <- function() 2"""
    assert reachable_code(before, "f") == reachable_code(after, "f")
    assert reachable_code(before, "h") != reachable_code(after, "h")
    for edit in ("2", "3"), ("x^k", "x*k"):
        assert reachable_code(before.replace(*edit), "f") != reachable_code(before, "f")


@pytest.mark.parametrize(
    ("body", "name", "reached"),
    [
        ("sapply(x, helper)", "helper", True),
        ("do.call('helper', x)", "helper", True),
        ("lm('y ~ helper(x)')", "helper", True),
        ("`my helper`(x)", "`my helper`", True),
        ("print(x)", "print.fit", True),
        ("as.data.frame(x)", "as.data.frame.my.fit", True),
        ("structure(x, class = 'fit')", "format.fit", True),
        ("x + 1", "Ops.money", True),
        ("x[1]", "`[.fit`", True),
        ("x %+% x", "`%+%`", True),
        ("x %+% x", "`%+%.fit`", True),
        ("size(x) <- 1", "`size<-`", True),
        ("size(x) <- 1", "`size<-.fit`", True),
        ("get(paste0('fit_', x))()", "fit_a", True),
        ("do.call(x, list())", "fit_a", True),
        ("do.call(args = list(), what = x)", "fit_a", True),
        ("match.fun(x)()", "fit_a", True),
        ("lapply(x, get)", "fit_a", True),
        ("source('more.R', local = TRUE)", "fit_a", True),
        ("x  # helper", "helper", False),
        ("do.call(rbind, x)", "helper", False),
        ("x$call", "helper", False),
        ("helper2(x)", "helper", False),
        ("mean(x)", "run.other", False),
    ],
)
def test_what_a_function_can_reach(body, name, reached):
    script = f"{name} <- function(...) marker\nf <- function(x) {body}"
    assert ("marker" in reachable_code(script, "f")) == reached


def test_arguments_can_name_a_function():
    script = "f <- function(x, how) sapply(x, how)\nhalf <- function(x) x / 2"
    assert "x / 2" in reachable_code(script, "f", ("half",))


def test_packages_are_found_in_code_only():
    code = """library(a); suppressMessages(library("b.2")); x <- 'no::f'  # library(no)
        library(quietly = TRUE, package = c1); require(d1); e1:::f(); "f1"::g
        library(name, character.only = TRUE); library(help = no); x$library(no)
        if (require(optional)) 1"""
    assert named_packages(code) == ("a", "b.2", "c1", "d1", "e1", "f1")
    assert leading_libraries(code) == ("a", "b.2")
