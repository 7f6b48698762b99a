"""What has changed between a baseline and today's run."""

from collections.abc import Iterator, Sequence

import numpy as np

from omiparity.core.errors import listing
from omiparity.core.gate_check import GateCheck, State
from omiparity.core.results import Status
from omiparity.gate import speed
from omiparity.gate.baseline import Entry
from omiparity.parity.partitions import compare_labels

_Found = tuple[State, str]
_ORDERLY = (Status.OK, Status.REFUSED)
_OTHER_SAMPLES = "The samples, or their order, have changed."


def changes(baseline: Sequence[Entry], today: Sequence[Entry]) -> list[GateCheck]:
    """A check for each aspect of each task."""
    before = {entry.key: entry for entry in baseline}
    checks = [
        GateCheck(*now.key, aspect, *found)
        for now in today
        for aspect, found in _aspects(before.pop(now.key, None), now)
    ]
    gone = "It is in the baseline, but no longer in the study."
    return checks + [GateCheck(*key, "run", State.FAILED, gone) for key in before]


def _aspects(before: Entry | None, now: Entry) -> Iterator[tuple[str, _Found]]:
    if now.status not in _ORDERLY:
        yield "run", (State.FAILED, f"It ended as {now.status}: {now.message}")
    elif before is None and now.message:
        yield "run", (State.FAILED, f"It is new, and {now.verdict or now.status}: {now.message}")
    elif before is None:
        yield "run", (State.SKIPPED, "It is not in the baseline. Add it with --update.")
    elif before.status != now.status:
        yield "run", (State.FAILED, f"It was {before.status}, and is {now.status}. {now.message}")
    else:
        if now.verdict or now.labels or now.embedding or now.scores:
            yield "run", (State.PASSED, "")
        else:
            yield "run", (State.SKIPPED, f"It gives nothing to guard. {now.message}".strip())
        if before.verdict or now.verdict:
            yield "verdict", _verdict(before, now)
        if before.compared:
            yield "fields", _fields(before, now)
        if before.labels or now.labels:
            yield "labels", _labels(before, now)
        if before.embedding or now.embedding:
            yield "embedding", _embedding(before, now)
        if before.scores:
            yield "scores", _scores(before, now)
        if now.verdict and now.status == Status.OK:
            yield "speed", _speed(before, now)


def _verdict(before: Entry, now: Entry) -> _Found:
    was, is_now = (
        f"{one.verdict} against {one.reference}" if one.verdict else "not checked"
        for one in (before, now)
    )
    if was == is_now:
        return State.PASSED, f"It is {was}, as in the baseline."
    return State.FAILED, f"It was {was}, and is {is_now}.\n{now.message}".strip()


def _fields(before: Entry, now: Entry) -> _Found:
    if lost := [path for path in before.compared if path not in now.compared]:
        return State.FAILED, f"No longer compared with the reference: {listing(lost, 10)}."
    return State.PASSED, f"{len(now.compared)} are compared."


def _labels(before: Entry, now: Entry) -> _Found:
    if not (before.labels and now.labels):
        return State.FAILED, "It gives no labels now." if before.labels else "It gave none before."
    ours, theirs = (np.array(str(one.labels).split(), int) for one in (now, before))
    if before.samples != now.samples or len(ours) != len(theirs):
        return State.FAILED, _OTHER_SAMPLES
    both_known = before.unassigned is not None and now.unassigned is not None
    if both_known and (moved := set(before.unassigned or ()) ^ set(now.unassigned or ())):
        return State.FAILED, f"{len(moved)} of {len(ours)} rows have gained or lost their cluster."
    result = compare_labels(ours, theirs, "the baseline")
    if result.verdict.passes:
        return State.PASSED, ""
    return State.FAILED, f"{result.detail}."


def _embedding(before: Entry, now: Entry) -> _Found:
    if now.embedding is None:
        return State.FAILED, "It gives no embedding now."
    if before.embedding is None:
        return State.SKIPPED, "The baseline has no distances for it. Add them with --update."
    if before.samples != now.samples:
        return State.FAILED, _OTHER_SAMPLES
    if moved := set(before.embedding.left_out) ^ set(now.embedding.left_out):
        return State.FAILED, f"{len(moved)} of the rows have gained or lost their coordinates."
    if share := now.embedding.difference(before.embedding):
        return State.FAILED, f"The distances between rows moved, by {share:.2g} of their spread."
    return State.PASSED, ""


def _scores(before: Entry, now: Entry) -> _Found:
    moved = []
    for name, old in before.scores.items():
        if (new := now.scores.get(name)) is None:
            moved.append(f"{name} was {old.value:.4g}, and is gone.")
        elif not (new.low <= old.high and new.high >= old.low):  # so NaN fails too
            moved.append(f"{name} moved from {old.value:.7g} to {new.value:.7g}.")
    return State.FAILED if moved else State.PASSED, "\n".join(moved)


def _speed(before: Entry, now: Entry) -> _Found:
    if before.times is None or now.times is None:
        return State.SKIPPED, f"{'This run' if before.times else 'The baseline'} has no times."
    factor = speed.slowdown(before.times, now.times)
    was, is_now = (
        f"{1000 * port:.4g} ms against the reference's {1000 * reference:.4g} ms"
        for port, reference in (before.times.typical, now.times.typical)
    )
    if factor > speed.ALARM:
        return (
            State.FAILED,
            f"The ratio is {factor:.2f} times worse. It was {was}, and is {is_now}.",
        )
    if before.times.typical[0] < 2 * speed.RESOLUTION:
        return State.SKIPPED, f"It is too quick for a twofold slowdown to show: {is_now}."
    return State.PASSED, f"It was {was}, and is {is_now}."
