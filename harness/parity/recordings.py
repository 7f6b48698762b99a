"""R's answers in files, for checks where there is no R. docs/formats.md specifies the format."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from omiparity.adapters.auto_k import resolve_params
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.r.values import decode, encode
from omiparity.adapters.r.worker import Wire
from omiparity.adapters.users.in_r import RFunction
from omiparity.adapters.users.method import VectorProblem
from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError, RefusalError, RUnavailableError, WorkerError
from omiparity.core.files import write_json
from omiparity.core.fit import Fit
from omiparity.core.plain import plain
from omiparity.core.views import Views
from omiparity.parity.cases import Case
from omiparity.parity.fields import largest
from omiparity.parity.judging import Outcome
from omiparity.parity.rules import Rules
from omiparity.parity.running import Answered
from omiparity.parity.sourced import SourceWatch

FORMAT = "omiparity-recording"
VERSION = 1
LARGEST_STORED = 50_000  # numbers of an input
_ROUNDING = 1e-12  # of the largest value: the most that another processor may change an input
_STOPS = {"refusal": RefusalError, "inapplicable": InputError, "crash": WorkerError}
_HOW_TO_REFRESH = (
    "Where R is installed, run `pytest --parity=record`, `omiparity parity --record` or "
    'check_port with r_mode="record", and commit the file.'
)
_SOURCES = re.compile(r"\bsource\s*\(")
_UNWATCHED = "This recording does not list the files that the R code sources. Record it anew."


class RecordingError(RUnavailableError):
    """No recording holds R's answer for this code, input and parameters."""


class _StaleError(Exception):
    pass


def r_code(method: RMethod | RFunction) -> dict[str, str]:
    return {script.name: script.read_text(encoding="utf-8") for script in method.scripts}


@dataclass(frozen=True)
class Recordings:
    """A folder's recordings of one reference. Each file holds the cases of one check."""

    folder: Path
    method: RMethod | RFunction
    rules: Rules

    @property
    def _is_users(self) -> bool:
        """Our own adapters only call R, so a new release of them outdates no recording."""
        return isinstance(self.method, RFunction)

    @cached_property
    def watch(self) -> SourceWatch | None:
        method = self.method
        script = method.script if isinstance(method, RFunction) else None
        return SourceWatch(method.session, script) if script else None

    def write(self, answers: Sequence[Answered]) -> Path:
        fits = [fit for one in answers for fit in one.outcomes if isinstance(fit, Fit)]
        session = self.method.session()
        recording = {
            "format": FORMAT,
            "version": VERSION,
            **self._identity(),
            "versions": fits[0].versions if fits else session.versions(self.method.needs),
            "code": r_code(self.method),
            "sourced": self.watch.digests(self.watch.names) if self.watch else {},
            "cases": [
                self._question(one.case)
                | {
                    "input": _stored_input(one.case),
                    "answers": list(map(_stored_outcome, one.outcomes)),
                    "movement": one.movement,
                }
                for one in answers
            ],
        }
        path = self._path([one.case for one in answers])
        write_json(path, recording)
        return path

    def read(self, cases: Sequence[Case]) -> tuple[list[Answered], dict[str, str]]:
        """The cases as they were recorded, with R's answers, and R's versions."""
        exact = self._path(cases)
        others = sorted(self.folder.glob(f"{exact.name.rpartition('-')[0]}-*.json"))
        reasons = []
        for path in sorted(others, key=lambda path: path != exact):
            try:
                return self._replay(json.loads(path.read_text(encoding="utf-8")), cases)
            except _StaleError as error:
                reasons.append(f"The recording {path} is stale: {error}.")
            except (ValueError, LookupError, TypeError, AttributeError, zlib.error) as error:
                reasons.append(f"The recording {path} is damaged: {error!r}.")
        missing = (
            f"{self.folder} has no recording of {self.method.name} for these inputs, "
            "parameters and seeds."
        )
        raise RecordingError(f"{reasons[0] if reasons else missing} {_HOW_TO_REFRESH}")

    def _identity(self) -> dict[str, Any]:
        return {
            "reference": self.method.name,
            "environment": self.method.environment,
            "shapes": plain(self.rules.shapes) if self._is_users else {},
        }

    def _question(self, case: Case) -> dict[str, Any]:
        resolved = resolve_params(self.method, case.params)
        params = plain({name: resolved[name] for name in case.params})
        return {"name": case.name, "seeds": list(case.seeds), "params": params}

    def _path(self, cases: Sequence[Case]) -> Path:
        """The first hash covers what is the same on every processor, and the second the rest."""
        questions = [self._question(case) for case in cases]
        layouts = [_layout(case.problem) for case in cases]
        stable = _hash([self._identity(), _without_floats(questions), layouts])
        numbers = [
            [_hash_numbers(case.problem.numbers), plain(case.problem.y), _names(case.problem)]
            for case in cases
        ]
        slug = re.sub(r"[^A-Za-z0-9]+", "-", self.method.name).strip("-")
        return self.folder / f"{slug}-{stable[:8]}-{_hash([questions, numbers])[:8]}.json"

    def _replay(
        self, recording: Mapping[str, Any], cases: Sequence[Case]
    ) -> tuple[list[Answered], dict[str, str]]:
        if (recording["format"], recording["version"]) != (FORMAT, VERSION):
            raise _StaleError(f"its format is version {recording['version']}, not {VERSION}")
        if any(recording[key] != value for key, value in self._identity().items()):
            raise _StaleError("it is of another reference")
        answers = []
        for case, stored in zip(cases, recording["cases"], strict=True):
            if not all(_is_near(now, stored[key]) for key, now in self._question(case).items()):
                raise _StaleError("the parameters have changed")
            problem, note = _recorded_problem(case, stored["input"])
            params = {
                name: _recorded_param(value, stored["params"][name])
                for name, value in case.params.items()
            }
            outcomes = tuple(
                _recorded_outcome(answer, recording, problem, seed)
                for answer, seed in zip(stored["answers"], case.seeds, strict=True)
            )
            case = replace(case, problem=problem, params=params)
            answers.append(Answered(case, outcomes, stored["movement"], note))
        if self._is_users and recording["code"] != r_code(self.method):
            raise _StaleError("the R code has changed")
        if self.watch:
            for name, digest in self.watch.digests(recording.get("sourced", ())).items():
                if digest != recording["sourced"][name]:
                    raise _StaleError(f"{name}, which the R code sources, has changed or is absent")
            if "sourced" not in recording and _SOURCES.search("".join(recording["code"].values())):
                answers = [replace(one, note=f"{one.note}\n{_UNWATCHED}") for one in answers]
        return answers, dict(recording["versions"])


def _hash(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _hash_numbers(numbers: Floats) -> str:
    return sha256(numbers.astype("<f8").tobytes()).hexdigest()


def _without_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_floats(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_floats, value))
    return 0.0 if isinstance(value, float) else value


def _layout(problem: Problem) -> dict[str, Any]:
    kind = "a vector" if isinstance(problem, VectorProblem) else str(problem.joined().kind)
    return {"kind": kind, "shape": list(problem.numbers.shape)}


def _names(problem: Problem) -> str:
    joined = problem.joined()
    return _hash(plain([joined.ids, joined.features]))


def _fingerprint(numbers: Floats) -> Floats:
    """Weighted sums of about √size stretches. Rounding hardly moves them, and an edit does."""
    flat = numbers.ravel()
    marked = np.nan_to_num(flat / (largest(flat) or 1.0), nan=2.0, posinf=3.0, neginf=-3.0)
    weighted = marked * np.random.RandomState(0).uniform(1, 2, flat.size)
    sums = np.add.reduceat(weighted, np.arange(0, flat.size, int(flat.size**0.5)))
    return np.append(sums, np.log(largest(flat) or 1.0))


def _stored_input(case: Case) -> dict[str, Any]:
    problem = case.problem
    stored = _layout(problem) | {"names": _names(problem), "y": plain(problem.y)}
    if problem.numbers.size <= LARGEST_STORED:
        return stored | {"x": _packed(encode(problem.numbers))}
    return stored | {
        "sha256": _hash_numbers(problem.numbers),
        "fingerprint": _packed(encode(_fingerprint(problem.numbers))),
        "sources": sorted(case.dataset.sources.values()) if case.dataset else [],
        "recipe": list(case.dataset.notes) if case.dataset else [],
    }


def _recorded_problem(case: Case, stored: Mapping[str, Any]) -> tuple[Problem, str]:
    """The very input that R had, if it was stored and today's differs only by rounding."""
    problem = case.problem
    same = _layout(problem) | {"names": _names(problem), "y": plain(problem.y)}
    changed = _StaleError(f"the input of the case {case.name!r} has changed")
    if not all(_is_near(now, stored[key]) for key, now in same.items()):
        raise changed
    problem = replace(problem, y=_recorded_param(problem.y, stored["y"]))
    if "x" in stored:
        numbers = np.reshape(decode(_unpacked(stored["x"])), problem.numbers.shape)
        gap = _ROUNDING * largest(numbers)
        if not np.allclose(problem.numbers, numbers, rtol=0, atol=gap, equal_nan=True):
            raise changed
        x = problem.x
        if isinstance(x, Views):
            return problem, ""
        x = numbers if isinstance(x, np.ndarray) else type(x)(numbers, problem.ids)
        return replace(problem, x=x), ""
    if stored["sources"] != (sorted(case.dataset.sources.values()) if case.dataset else []):
        raise _StaleError("the cohort's files have changed")
    if stored["sha256"] == _hash_numbers(problem.numbers):
        return problem, ""
    gap = _ROUNDING * problem.numbers.size**0.25
    if not np.allclose(
        _fingerprint(problem.numbers), decode(_unpacked(stored["fingerprint"])), 0, gap
    ):
        raise changed
    return problem, "The input is too large to store, and differs from R's in its last bits."


def _is_near(now: Any, stored: Any) -> bool:
    """Whether two plain values are the same but for rounding."""
    if isinstance(now, dict) and isinstance(stored, dict):
        return now.keys() == stored.keys() and all(_is_near(now[key], stored[key]) for key in now)
    if isinstance(now, list) and isinstance(stored, list):
        if len(now) == len(stored) and all(isinstance(item, float) for item in now + stored):
            return bool(np.allclose(now, stored, 0, _ROUNDING * largest(np.array(stored))))
        return len(now) == len(stored) and all(map(_is_near, now, stored))
    if isinstance(now, float) and isinstance(stored, float):
        return abs(now - stored) <= _ROUNDING * abs(stored)
    return bool(now == stored)


def _recorded_param(now: Any, stored: Any) -> Any:
    if isinstance(now, np.ndarray) and now.dtype == np.float64:
        return np.array(stored, dtype=object).astype(np.float64).reshape(now.shape)
    return stored if isinstance(now, float) and isinstance(stored, float) else now


def _stored_outcome(outcome: Outcome) -> dict[str, Any]:
    if not isinstance(outcome, Fit):
        kind = next(kind for kind, error in _STOPS.items() if isinstance(outcome, error))
        return {"stop": kind, "message": str(outcome)}
    return {
        "fields": {name: _packed(encode(value)) for name, value in outcome.fields().items()},
        "warnings": outcome.warnings,
        "next_runif": outcome.next_runif,
    }


def _recorded_outcome(
    stored: Mapping[str, Any], recording: Mapping[str, Any], problem: Problem, seed: int
) -> Outcome:
    if "stop" in stored:
        return _STOPS[stored["stop"]](stored["message"])
    return Fit(
        values={name: decode(_unpacked(value)) for name, value in stored["fields"].items()},
        warnings=tuple(stored["warnings"]),
        next_runif=stored["next_runif"],
        method=recording["reference"],
        seed=seed,
        ids=problem.ids,
        source="recording",
        versions=recording["versions"],
    )


def _packed(wire: Wire) -> dict[str, Any]:
    kind, payload, attributes = wire
    if kind == "list":
        payload = list(map(_packed, payload))
    elif isinstance(payload, bytes):
        payload = b64encode(zlib.compress(payload)).decode()
    return {"type": kind, "data": payload} | {
        f"@{name}": _packed(value) for name, value in attributes.items()
    }


def _unpacked(stored: Mapping[str, Any]) -> Wire:
    kind, payload = stored["type"], stored["data"]
    if kind == "list":
        payload = list(map(_unpacked, payload))
    elif isinstance(payload, str):
        payload = zlib.decompress(b64decode(payload))
    marks = {name[1:]: _unpacked(value) for name, value in stored.items() if name.startswith("@")}
    return kind, payload, marks
