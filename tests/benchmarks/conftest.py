"""The `race` fixture: ours beside its peers in one run, reported as ratios."""

import statistics
import time

import pytest
from rich import box
from rich.console import Console
from rich.table import Table

_ROWS = pytest.StashKey[list]()
LIMITS = pytest.StashKey[list]()
_ROUNDS = 5
_BUDGET = 3.0  # seconds after which a slow peer is not repeated
_REST = 0.15  # lets the other side's BLAS threads stop spinning


def _seconds(function):
    """R's own clock where the result has one, so that transfer does not count against R."""
    time.sleep(_REST)
    start = time.perf_counter()
    result = function()
    elapsed = time.perf_counter() - start
    from_r = hasattr(result, "next_runif") and getattr(result, "method", "r:").startswith("r:")
    return result.seconds if from_r else elapsed


def _median_seconds(function):
    if isinstance(function, float):  # measured by the caller
        return function
    times = [_seconds(function)]
    while len(times) <= _ROUNDS and sum(times) < _BUDGET:
        times.append(_seconds(function))
    return statistics.median(times[1:] or times)


@pytest.fixture
def race(benchmark, request):
    """`race(work, ours, peers, goal)` times callables. `goal` is (peer's name, ratio)."""

    def run(work, ours, peers, goal):
        peer_seconds = {name: _median_seconds(peer) for name, peer in peers.items()}
        result = benchmark.pedantic(
            ours, setup=lambda: time.sleep(_REST), rounds=_ROUNDS, warmup_rounds=1
        )
        seconds = benchmark.stats.stats.median
        benchmark.extra_info.update(work=work, peer_seconds=peer_seconds)
        request.config.stash.setdefault(_ROWS, []).append((work, seconds, peer_seconds, goal))
        return result

    return run


@pytest.fixture
def within(benchmark, request):
    """`within(work, function, seconds)` is for goals that have no peer."""

    def run(work, function, limit):
        result = benchmark.pedantic(function, rounds=3)
        row = work, benchmark.stats.stats.median, limit
        request.config.stash.setdefault(LIMITS, []).append(row)
        return result

    return run


def pytest_terminal_summary(terminalreporter, config):
    table = Table("Work", "Ours", "Peers", "Goal", "Met", box=box.MARKDOWN)
    for work, seconds, peers, (peer, ratio) in config.stash.get(_ROWS, []):
        shown = (
            f"{name} {_shown(theirs)} ({theirs / seconds:.1f}×)" for name, theirs in peers.items()
        )
        # Where R is this quick, the goal is only not to keep the user waiting.
        brief = peer == "R" and peers[peer] < 0.05
        met = seconds <= peers[peer] + 0.001 if brief else peers[peer] / seconds >= ratio
        goal = "R + 1 ms" if brief else f"{ratio}× {peer}"
        table.add_row(work, _shown(seconds), ", ".join(shown), goal, "yes" if met else "no")
    for work, seconds, limit in config.stash.get(LIMITS, []):
        table.add_row(work, _shown(seconds), "", _shown(limit), "yes" if seconds < limit else "no")
    console = Console(width=240)
    with console.capture() as captured:
        console.print(table)
    terminalreporter.write(captured.get())


def _shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
