"""The examples in docstrings and in the manual run as printed."""

import doctest
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import omiparity

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


def test_docstring_examples():
    names = (one.name for one in pkgutil.walk_packages(omiparity.__path__, "omiparity."))
    found = [doctest.testmod(import_module(name)) for name in names if "__main__" not in name]
    assert sum(one.attempted for one in found) > 0
    assert sum(one.failed for one in found) == 0


@pytest.mark.live_r
def test_the_readmes_example(capsys):
    exec(blocks("README.md", "python")[0], {})
    printed = capsys.readouterr().out
    assert printed.startswith("identical")
    assert "scipy:hclust against r:hclust: different" in printed


@pytest.mark.live_r
def test_a_method_is_added_as_the_manual_says(tmp_path):
    (tmp_path / "scale.R").write_text(blocks("docs/architecture.md", "r")[0])
    module = {"__file__": str(tmp_path / "scale.py")}
    exec(blocks("docs/architecture.md", "python")[0], module)
    reference, port = (omiparity.fit(one, [[1, 2], [3, 5], [4, 9]]) for one in module["METHODS"])
    assert omiparity.compare(port, reference).passed
