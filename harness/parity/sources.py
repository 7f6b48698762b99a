"""Where R's answers come from: live R, or a recording."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeGuard

from omiparity.adapters.r.reference import NeedsR, RMethod
from omiparity.adapters.users.in_r import UserR
from omiparity.core.errors import DegenerateKernelError, InputError, RefusalError, unknown_name
from omiparity.core.fit import Fit
from omiparity.parity.case import Case
from omiparity.parity.judging import Outcome
from omiparity.parity.recordings import Recordings
from omiparity.parity.sensitivity import Sensitivity
from omiparity.parity.sides import Answered, Reference

MODES = ("auto", "live", "record", "replay")
Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Source:
    """One R's answers. It can be asked for more only if it is `live`.

    Attributes
    ----------
    absent : mapping of str to str
        Cases that have no answer, and why.
    """

    answers: list[Answered]
    versions: Mapping[str, str]
    platform: str
    live: Reference | None
    absent: Mapping[str, str] = field(default_factory=dict)

    def sensitivities(self, answered: Answered) -> Iterator[Sensitivity]:
        if self.live is not None:
            yield from self.live.sensitivities(answered)
        elif answered.sensitivity is not None:
            yield answered.sensitivity

    def resting_on_ties(self, answered: Answered) -> frozenset[str]:
        if self.live is None:
            return answered.resting_on_ties
        return self.live.resting_on_ties(answered)


def chosen_mode(r_mode: str | None) -> str:
    mode = r_mode or os.environ.get("OMIPARITY_R_MODE") or "auto"
    if mode not in MODES:
        raise unknown_name("r_mode", mode, MODES)
    return mode


def recordings_of(reference: Reference, mode: str, folder: Folder) -> Recordings | None:
    method = reference.method
    if isinstance(method, RMethod | UserR):
        if folder is None and mode in ("record", "replay"):
            raise InputError(f"To {mode}, name the folder of recordings.")
        return None if folder is None else Recordings(Path(folder), method, reference.rules)
    if method.runs_in_r and mode in ("record", "replay"):
        raise InputError(f"The chain {method.name} cannot be recorded. Check each step instead.")
    return None


def answers_of(
    reference: Reference, cases: Sequence[Case], mode: str, folder: Folder, *, measure: bool = True
) -> Source:
    """R's answer to each case. A recording also gets R's sensitivity, with `measure`."""
    method, recordings = reference.method, recordings_of(reference, mode, folder)
    if recordings and (mode == "replay" or (mode == "auto" and method.unavailable())):
        replay = recordings.read(cases)
        return Source(replay.answers, replay.versions, replay.platform, None, replay.absent)
    answers = []
    for case in cases:
        answers.append(reference.answer(case))
        if case.is_users and is_bad_input(outcome := answers[-1].first):
            raise outcome
    complaints = [one.first for one in answers if is_bad_input(one.first)]
    if complaints and not any(isinstance(one.first, Fit) for one in answers):
        raise complaints[0]
    if recordings and mode == "record":
        recordings.write(list(map(reference.measured, answers)) if measure else answers)
    if not isinstance(method, NeedsR):
        return Source(answers, {}, "", reference)
    session = method.session()
    return Source(answers, session.versions(method.needs), session.description.platform, reference)


def is_bad_input(outcome: Outcome) -> TypeGuard[InputError]:
    """Whether the call was wrong or never reached R, so the error is no answer to the data."""
    if isinstance(outcome, DegenerateKernelError):
        return True
    return isinstance(outcome, InputError) and not isinstance(outcome, RefusalError)
