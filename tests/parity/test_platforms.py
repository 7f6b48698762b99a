"""R breaks some ties otherwise on ARM than on x86, and no port is blamed for that.

The recordings hold real answers of both. To record anew, run this file with RECORD=x86_64 and
with RECORD=aarch64, each with that R. tests/r/emulated_arm.py installs ARM's.
"""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import omiparity as op
from omiparity.core import arithmetic
from omiparity.parity import platforms

RECORDINGS = Path(__file__).parents[1] / "recordings" / "platforms"
TIED = np.random.RandomState(11).randint(0, 2, (30, 4)).astype(float)
PLATFORMS = ("x86_64", "aarch64")


def check(port, r_platform, reference="r:hclust", x=TIED, **params):
    mode = "record" if os.environ.get("RECORD") == r_platform else "replay"
    options = {"battery": False, "isolate": False, "recordings": RECORDINGS / r_platform}
    return op.check_port(port, reference, x, r_mode=mode, **options, **params)


@pytest.fixture
def port_on(monkeypatch):
    def pretend(machine):
        stand_in = SimpleNamespace(FUSES=arithmetic.fuses(machine), fuses=arithmetic.fuses)
        monkeypatch.setattr(platforms, "arithmetic", stand_in)

    return pretend


@pytest.mark.parametrize("r_platform", PLATFORMS)
def test_our_port_has_this_platforms_bits_and_is_not_blamed_for_the_others(r_platform):
    found = check("py:hclust", r_platform, method="ward.D", k=3)
    if arithmetic.fuses(r_platform) == arithmetic.FUSES:
        assert found.verdict == "identical"
    else:
        assert found.verdict == "undecidable"
        assert f"R ran on {r_platform}" in str(found)


@pytest.mark.parametrize(
    ("machine", "verdict"), [("x86_64", "different"), ("arm64", "undecidable")]
)
def test_another_tie_rule_is_judged_on_x86_and_passes_nowhere(port_on, machine, verdict):
    port_on(machine)
    found = check("scipy:hclust", "x86_64", method="ward.D2", k=3)
    assert (found.verdict, found.passed) == (verdict, False)


def test_arm_excuses_no_fault_where_no_tie_decides(port_on):
    port_on("arm64")
    apart = np.array([[0.0], [1], [3], [7], [15], [31]])
    in_r = op.R("list(cluster = cutree(hclust(dist(x)), 2))")
    found = check(lambda x: {"cluster": [1, 1, 1, 2, 2, 2]}, "x86_64", in_r, apart)
    assert found.verdict == "different"


def test_arm_excuses_neither_ranks_nor_a_threshold(port_on):
    port_on("arm64")
    x = TIED[:, :1]
    ranks = check(lambda x: x[:, 0].argsort().argsort() + 1.0, "x86_64", op.R("rank(x[, 1])"), x)
    in_r = op.R("list(cluster = 1L + (x[, 1] > 1 | seq_along(x) < 4))")
    groups = check(lambda x: {"cluster": 1 + (x[:, 0] >= 1)}, "x86_64", in_r, x)
    assert (ranks.verdict, groups.verdict) == ("different", "different")
