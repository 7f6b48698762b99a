"""A stored result is reused until something that it used changes, and no longer."""

import sys
from contextlib import contextmanager

import h5py
import pandas as pd
import pytest
from click.testing import CliRunner

import omiparity as op
from omiparity.cli import main
from omiparity.study import store
from omiparity.study.runner import Progress, prepare
from tests.study.cohorts import stored, write_study

NO_REFITS = "[scores]\nn_resamples = 100\nn_subsamples = 0"
READS_MUCH = """
import glob, os, pathlib, sqlite3, subprocess, sys, tempfile
import h5py, numpy as np, pyarrow.parquet

def method(x, table):
    np.loadtxt("numbers.txt")
    pathlib.Path("link").read_text()
    pyarrow.parquet.read_table("arrow.parquet")
    h5py.File("model.h5").close()
    sqlite3.connect("genes.db").close()
    pathlib.Path("optional.txt").exists()
    glob.glob("sets/**/*.gmt", recursive=True)
    os.environ["MY_K"], os.getenv("MY_UNSET"), dict(os.environ), os.environ.copy()
    subprocess.run([sys.executable, "-c", "import in_child"], check=True)
    subprocess.run("sh tool.sh 'in put.txt'", shell=True, check=True)
    if (child := os.fork()) == 0:
        open("in_fork.txt").read()
        os._exit(0)
    os.waitpid(child, 0)

    with open("log.txt", "a") as log, tempfile.NamedTemporaryFile() as scratch:
        log.write("called")
        open(scratch.name).read()
    if not os.path.exists("own.txt"):
        open("own.txt", "w").close()
    open("own.txt").read()
    return np.arange(len(x)) % 3
"""
READS_MUCH_IN_R = """
method <- function(x, table) {
  scan("numbers.txt", quiet = TRUE)
  readLines("link")
  sapply("optional.txt", file.exists)
  list.files("sets", recursive = TRUE)
  c(Sys.getenv("MY_K"), Sys.getenv("MY_UNSET"), Sys.getenv())
  system2(Sys.getenv("MY_PYTHON"), c("-c", shQuote("import in_child")))
  system("sh tool.sh 'in put.txt'")
  parallel::mclapply(1:2, function(i) readLines("in_fork.txt"), mc.cores = 2)
  cat("called", file = "log.txt", append = TRUE)
  writeLines("mine", "own.txt")
  readLines("own.txt")
  seq_len(nrow(x)) %% 3 + 1
}
"""
PRESENT = (
    *("numbers.txt", "in_fork.txt", "in put.txt", "of_child.txt", "named.txt", "first", "second"),
    *("hidden/a.bin", "hidden/deep/b.bin", "w1.h5", "sets/a.gmt", "sets/more/c.gmt", "unread.txt"),
)


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message


@contextmanager
def edited(path):
    before = path.read_bytes() if path.exists() else None
    path.write_bytes((before or b"") + b"\n")
    yield
    path.unlink() if before is None else path.write_bytes(before)


@pytest.mark.parametrize("script", ["mine.py", pytest.param("mine.R", marks=pytest.mark.live_r)])
def test_every_input_is_tracked_and_nothing_else(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MY_K": "a secret", "MY_PYTHON": sys.executable, "MY_OTHER": "1"}.items():
        monkeypatch.setenv(name, value)
    texts = dict.fromkeys(PRESENT, "1\n") | {
        script: READS_MUCH if script == "mine.py" else READS_MUCH_IN_R,
        "in_child.py": "import os\nopen('of_child.txt').read(), os.getenv('OF_CHILD')",
        "tool.sh": "true",
        "genes.db": "",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "second").write_text("2\n")
    (tmp_path / "link").symlink_to("first")
    pd.DataFrame({"a": [1]}).to_parquet("arrow.parquet")
    h5py.File("model.h5", "w").close()
    methods = f"""[[methods]]
        name = "{script}:method"
        params.table = "named.txt"
        depends = ["hidden", "w*.h5", "$DECLARED"]"""
    study, out = write_study(tmp_path, methods, scores=NO_REFITS), tmp_path / "out"
    (record,) = op.run(study, out).records
    assert record.status == "ok", record.message
    assert "a secret" not in record.content().decode()
    tasks = prepare(study, out)[0].tasks

    def changed():
        found = store.stored_records(out, tasks)
        assert bool(found.records) != bool(found.changed)
        return found.changed

    assert not changed()
    inputs = [script, "numbers.txt", "first", "optional.txt", "sets/more/b.gmt", "in_child.py"]
    inputs += ["of_child.txt", "tool.sh", "in put.txt", "in_fork.txt", "named.txt"]
    inputs += ["hidden/deep/b.bin", "hidden/new.bin", "w1.h5", "w2.h5"]
    for name in inputs + (["arrow.parquet", "model.h5", "genes.db"] if script == "mine.py" else []):
        with edited(tmp_path / name):
            assert changed(), name
    for name in ("log.txt", "own.txt", "unread.txt", "new.txt", "second"):
        with edited(tmp_path / name):
            assert not changed(), name
    for name in ("MY_K", "MY_UNSET", "OF_CHILD", "DECLARED", "MY_OTHER", "TERM", "SLURM_JOB_ID"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "another")
            is_input = name in ("MY_K", "MY_UNSET", "OF_CHILD", "DECLARED")
            assert changed() == ({f"${name}"} if is_input else set())
    with monkeypatch.context() as patch:
        patch.chdir("sets")
        assert "working folder" in changed()
    (tmp_path / "link").unlink()
    (tmp_path / "link").symlink_to("second")
    assert changed() == {str(tmp_path / "link")}


def test_a_file_that_changes_during_the_run_is_never_trusted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("k.txt", "gone.txt"):
        (tmp_path / name).write_text("2")
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def method(x):\n"
        "    k = int(open('k.txt').read())\n"
        "    open('gone.txt').read(), os.remove('gone.txt'), open('k.txt', 'w').write('5')\n"
        "    return [row % k for row in range(len(x))]"
    )
    study = write_study(tmp_path, '[[methods]]\nname = "mine.py:method"', scores=NO_REFITS)
    notes = Notes()
    op.run(study, "out", progress=notes)
    assert f"Changed during the run: {tmp_path / 'gone.txt'}, {tmp_path / 'k.txt'}." in notes.text
    (tmp_path / "gone.txt").write_text("2")
    assert op.run(study, "out", progress=notes).records[0].scores["n_clusters"] == 5
    assert "stale. Changed: " in notes.text


def test_another_search_path_finds_another_module(tmp_path, monkeypatch):
    for k in (2, 3):
        (tmp_path / f"v{k}").mkdir()
        (tmp_path / f"v{k}" / "ours.py").write_text(
            f"def method(x):\n    return [row % {k} for row in range(len(x))]"
        )
    study = write_study(tmp_path, '[[methods]]\nname = "ours:method"', scores=NO_REFITS)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "v2")])
    op.run(study, tmp_path / "out")
    tasks = prepare(study, tmp_path / "out")[0].tasks
    assert store.stored_records(tmp_path / "out", tasks).records
    sys.path[-1] = str(tmp_path / "v3")
    assert store.stored_records(tmp_path / "out", tasks).changed == {"sys.path"}


def test_a_mistake_in_depends_is_refused(tmp_path):
    study = write_study(tmp_path, '[[methods]]\nname = "py:hclust"\ndepends = "MY_K"')
    with pytest.raises(op.InputError, match=r"depends names 'MY_K'.*'\$NAME'"):
        prepare(study, None)


def test_rerun_discards_stored_results(tmp_path):
    methods = "".join(
        f'[[methods]]\nname = "{name}"\nlabels = "classes.csv"\n' for name in ("one", "two")
    )
    study, out = write_study(tmp_path, methods, scores=NO_REFITS), tmp_path / "out"

    def rewritten(*options, status=0):
        before = stored(out)
        result = CliRunner().invoke(main, ["run", str(study), f"--out={out}", *options])
        assert result.exit_code == status, result.output
        return len(stored(out).items() - before.items())

    assert [rewritten(), rewritten(), rewritten("--rerun", "--dry-run")] == [2, 0, 0]
    assert [rewritten("--rerun"), rewritten("--rerun-method=two")] == [2, 1]
    assert rewritten("--rerun-method=three", status=2) == 0


@pytest.mark.live_r
def test_a_failure_in_r_is_tried_again(tmp_path):
    (tmp_path / "mine.R").write_text(
        'method <- function(x, how) if (how == "memory") numeric(1e15) else stop("timed out")'
    )
    methods = '[[methods]]\nname = "mine.R:method"\ngrid.how = ["memory", "network"]'
    study, out = write_study(tmp_path, methods, scores=NO_REFITS), tmp_path / "out"
    scores = op.run(study, out, workers=1).scores
    assert list(scores["status"]) == ["memory-limit", "refused"]
    assert len(prepare(study, out)[0].pending) == 2
