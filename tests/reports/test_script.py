"""The kept copy of Vega is only ever a short cut."""

import pytest

from omiparity.reports.figures import drawing

SCRIPT = "const α = 1;" * 100


@pytest.fixture
def bundlings(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(drawing.vl_convert, "javascript_bundle", lambda: calls.append(1) or SCRIPT)
    monkeypatch.setattr(drawing, "user_cache_path", lambda name, **_: tmp_path / name)
    return calls


@pytest.mark.parametrize("length", [0, 20, -1])
def test_a_truncated_copy_is_made_again_once(bundlings, tmp_path, length):
    drawing.browser_script()
    (kept,) = (tmp_path / "omiparity").iterdir()
    kept.write_bytes(kept.read_bytes()[:length])
    assert drawing.browser_script() == drawing.browser_script() == SCRIPT
    assert len(bundlings) == 2


def test_a_cache_that_cannot_be_written(bundlings, tmp_path):
    (tmp_path / "omiparity").touch()
    assert drawing.browser_script() == SCRIPT
