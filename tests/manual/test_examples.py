"""The examples in docstrings and in the manual run as printed.

Each page starts in an empty folder. docs/architecture.md has the rules for its blocks.
"""

import doctest
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path

import pytest
from click.testing import CliRunner

import omiparity
from omiparity.cli import main
from tests.manual.pages import PAGES, ROOT, blocks

ANY_METHOD = '\n[[methods]]\nname = "py:hclust"\nparams = { k = 2 }\n'


class Reader:
    """Follows a page from its top, in the current folder."""

    def __init__(self):
        self.names = {"__name__": "__main__"}
        self.unused_files = set()
        self.variables = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        self.has_own_package = False

    def follow(self, block):
        self.unused_files -= {name for name in self.unused_files if Path(name).stem in block.text}
        if block.file:
            return self.write(block)
        runners = {"python": self.python, "sh": self.shell, "toml": self.part_of_a_study}
        assert block.language in runners, f"{block.place} is neither run nor marked as not run"
        printed = runners[block.language](block)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        if block.output is not None:
            matches = doctest.OutputChecker().check_output(block.output, printed, flags)
            assert matches, f"{block.place} printed:\n{printed}"
        return None

    def write(self, block):
        if block.file.startswith(("adapters/", "harness/")) and not self.has_own_package:
            self.copy_package()
        path = Path(block.file)
        if not path.exists() and not path.match("test_*"):  # pytest finds those unnamed
            self.unused_files.add(block.file)
        path.write_text(block.text, encoding="utf-8")

    def copy_package(self):
        """Stand in for a checkout that is installed with ``pip install -e``."""
        package = Path("site", "omiparity").absolute()
        shutil.copytree(omiparity.__path__[0], package)
        for part in ("adapters", "datasets", "reports"):
            source = import_module(f"omiparity.{part}").__path__[0]
            shutil.copytree(source, package / part, dirs_exist_ok=True)
        Path("adapters").symlink_to(package / "adapters")
        Path("harness").symlink_to(package)
        self.variables["PYTHONPATH"] = str(package.parent)
        self.has_own_package = True

    def python(self, block):
        with redirect_stdout(StringIO()) as printed:
            exec(compile(block.text, block.place, "exec"), self.names)
        return printed.getvalue()

    def shell(self, block):
        return "".join(self.command(line, block.place) for line in block.commands)

    def command(self, line, place):
        words = shlex.split(line, comments=True)
        needs_shell = re.search(r"[|&;<>$*]", " ".join(words)) or self.has_own_package
        if words[:1] == ["omiparity"] and not needs_shell:  # which saves a start of Python
            done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            status = done.exit_code
        else:
            shell = ["bash", "-o", "pipefail", "-c", line]
            done = subprocess.run(shell, env=self.variables, capture_output=True, text=True)
            status = done.returncode
        expected = re.search(r"# exits with (\d)", line)
        said = f"{place}: {line}\n{done.stdout}{done.stderr}"
        assert status == (int(expected[1]) if expected else 0), said
        return done.stdout

    def part_of_a_study(self, block):
        rest = "" if "methods" in tomllib.loads(block.text) else ANY_METHOD
        Path("part.toml").write_text(block.text + rest, encoding="utf-8")
        return self.command("omiparity run part.toml --dry-run", block.place)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield Reader()
    for script in tmp_path.glob("*.py"):
        sys.modules.pop(script.stem, None)


@pytest.mark.live_r("cluster", "kernlab", "nnet")
@pytest.mark.parametrize("page", [one for one in PAGES if any(not b.excuse for b in blocks(one))])
def test_a_page_runs_from_top_to_bottom(page, reader):
    for block in blocks(page):
        if not block.excuse:
            reader.follow(block)
    assert not reader.unused_files


@pytest.mark.parametrize(
    "block", [b for page in PAGES for b in blocks(page) if b.excuse], ids=lambda block: block.place
)
def test_a_block_that_is_not_run_is_well_formed(block):
    if block.language == "python":
        compile(block.text, block.place, "exec")
    elif block.language == "toml":
        tomllib.loads(block.text)
    else:
        for path in re.findall(r"\b(?:tests|examples)/[\w/.]+", block.text):
            assert (ROOT / path).exists()
        for arguments in re.findall(r"(?<!\")\bomiparity ([^&#\n]+)", "\n".join(block.commands)):
            name, *rest = shlex.split(arguments)
            command = main.commands[name]
            if hasattr(command, "commands"):
                command = command.commands[rest.pop(0)]
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(ROOT)
                # A file may be one that an earlier command of the block would write.
                patch.setattr("click.Path.convert", lambda self, value, *_: value)
                command.make_context(name, rest)


def test_docstring_examples():
    names = (one.name for one in pkgutil.walk_packages(omiparity.__path__, "omiparity."))
    found = [doctest.testmod(import_module(name)) for name in names if "__main__" not in name]
    assert sum(one.attempted for one in found) > 0
    assert sum(one.failed for one in found) == 0
