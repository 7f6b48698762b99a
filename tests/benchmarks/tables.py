"""Measurements, and the Markdown tables that show them."""

from dataclasses import dataclass, field
from itertools import groupby

BRIEF = 0.05  # where R is this quick, the goal is only not to keep the user waiting
ALLOWANCE = 0.001


@dataclass(frozen=True)
class Row:
    """One piece of work. With a `column`, it is one cell of a grid."""

    table: str
    work: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    goal: tuple[str, float] | float | None = None  # a peer and a ratio, or seconds
    column: str = ""
    peak_bytes: int | None = None
    peer_bytes: int | None = None
    stopped: bool = False  # the goal's peer ran into its time limit

    @property
    def brief(self):
        return isinstance(self.goal, tuple) and self.goal[0] == "R" and self.peers["R"] < BRIEF

    @property
    def met(self):
        if not isinstance(self.goal, tuple):
            return self.goal is None or self.seconds < self.goal
        peer, ratio = self.goal
        if self.brief:
            return self.seconds <= self.peers[peer] + ALLOWANCE
        return self.peers[peer] / self.seconds >= ratio


def duration(seconds):
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 0.1 else f"{ratio:.2f}×"


def _megabytes(row):
    if row.peak_bytes is None:
        return ""
    size = row.peak_bytes / 1e6
    shown = f"{size:,.0f}" if size >= 10 else f"{size:.1f}"
    return f"{shown} ({row.peak_bytes / row.peer_bytes:.2f})" if row.peer_bytes else shown


def _goal(row):
    if not isinstance(row.goal, tuple):
        return "" if row.goal is None else duration(row.goal)
    return "R + 1 ms" if row.brief else f"{row.goal[1]:g}× {row.goal[0]}"


def _listed(rows):
    yield "Work", "Ours", "MB", "Peers", "Goal", "Met"
    for row in rows:
        peers = (
            f"{name} {duration(s)} ({_times(s / row.seconds)})" for name, s in row.peers.items()
        )
        met = "" if row.goal is None else "yes" if row.met else "**no**"
        yield row.work, duration(row.seconds), _megabytes(row), ", ".join(peers), _goal(row), met


def _speed(row):
    """Our time, and the first peer's over it."""
    shown = duration(row.seconds)
    for theirs in list(row.peers.values())[:1]:
        shown += f", {'>' * row.stopped}{_times(theirs / row.seconds)}"
    return shown if row.met else f"**{shown}**"


def _others(row):
    return _times(min(list(row.peers.values())[1:]) / row.seconds) if len(row.peers) > 1 else ""


def _grid(rows, cell):
    columns = list(dict.fromkeys(row.column for row in rows))
    cells = {(row.work, row.column): cell(row) for row in rows}
    yield "", *columns
    for work in dict.fromkeys(row.work for row in rows if cell(row)):
        yield work, *(cells.get((work, column), "") for column in columns)


def _markdown(title, lines):
    head, *body = lines
    if not body:
        return ""
    text = [f"| {' | '.join(line)} |" for line in (head, *body)]
    return "\n".join([f"\n### {title}\n", text[0], "|---" * len(head) + "|", *text[1:], ""])


def as_markdown(rows):
    titles = list(dict.fromkeys(row.table for row in rows))
    parts = []
    for title, group in groupby(
        sorted(rows, key=lambda r: titles.index(r.table)), lambda r: r.table
    ):
        group = list(group)
        if not group[0].column:
            parts.append(_markdown(title, _listed(group)))
            continue
        parts.append(_markdown(title, _grid(group, _speed)))
        parts.append(
            _markdown(f"{title}: the other peers' best time over ours", _grid(group, _others))
        )
        parts.append(_markdown(f"{title}: memory in MB", _grid(group, _megabytes)))
    return "".join(parts)
