"""``op.check_port``: any port against any R function."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard

from omiparity.adapters.auto_k import resolve_params
from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import NeedsR, RMethod
from omiparity.adapters.spec import R_INTEGER_MAX
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.adapters.users.in_r import RFunction
from omiparity.adapters.users.results import python_name
from omiparity.core.dataset import Dataset
from omiparity.core.errors import (
    InputError,
    RefusalError,
    TimeLimitError,
    WorkerError,
    unknown_name,
)
from omiparity.core.fit import Fit
from omiparity.core.stream import checked_seed
from omiparity.core.verdict import Verdict
from omiparity.isolation import IsolatedProcess
from omiparity.parity import shrinking
from omiparity.parity.cases import BATTERY, OWN, Case, battery_cases, own_problem
from omiparity.parity.comparison import Comparison
from omiparity.parity.conclusions import conclusions
from omiparity.parity.distribution import N_SEEDS, compare_distributions
from omiparity.parity.fields import differs
from omiparity.parity.findings import Example, PortCheck
from omiparity.parity.judging import Outcome, judge_by_rules
from omiparity.parity.pairing import paired_fields
from omiparity.parity.recordings import Recordings
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules
from omiparity.parity.running import Answered, Port, Reference, side_of
from omiparity.parity.scripts import script_for

MODES = ("auto", "live", "record", "replay")


def check_port(
    port: Any,
    reference: Any,
    /,
    x: Any = None,
    *,
    y: Any = None,
    seed: int | Sequence[int] = 1,
    params: Mapping[str, Any] | None = None,
    battery: bool | Collection[str] = True,
    without: Collection[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    names: Mapping[str, str] | None = None,
    shapes: Mapping[str, str] | None = None,
    allow_undecidable: bool = False,
    own_generator: bool | int = False,
    recordings: str | os.PathLike[str] | None = None,
    r_mode: str | None = None,
    r_versions: Sequence[str] = (),
    time_limit: float | None = 300.0,
    isolate: bool = True,
    shrink: bool = True,
    **more_params: Any,
) -> PortCheck:
    """Check that a port gives R's answer, and explain any difference.

    Parameters
    ----------
    port : callable or str
        ``port(x, **params)``, a method's name, ``module:function`` or ``file.py:function``.
    reference : str
        A method's name, ``package::function`` or ``file.R:function``.
    x, y : optional
        Your data, as ``op.fit`` takes it. The battery takes the same form.
    seed : int or sequence of int
        Your data is a case for each.
    params : mapping, optional
        Parameters of both sides whose names this function uses itself.
    battery : bool or collection of str
        Whether to run the battery too, or which of its cases.
    without : collection of str
        Cases of the battery to leave out.
    tolerance : float
        A share of each field's largest finite value in R.
    names : mapping, optional
        R's name for a field of the port.
    shapes : mapping, optional
        What a field of R's is: ``"partition"``, ``"tree"``, ``"embedding"``, ``"by-cluster"``,
        ``"leaf-order"``, ``"pvalues"`` or ``"numbers"``.
    allow_undecidable : bool
        Whether a difference passes that is within R's own movement under last-bit noise.
    own_generator : bool or int
        Test for the same distribution over 400 seeds, or this many, on one input.
    recordings : path, optional
        The folder of R's recorded answers.
    r_mode : {"auto", "live", "record", "replay"}
        By default ``OMIPARITY_R_MODE``, or else "auto": live R if it is here, else a recording.
    r_versions : sequence of str
        The Rs to check against, such as ``("4.5", "4.3")``.
    time_limit : float or None
        Seconds for each call of R, and of an isolated port.
    isolate : bool
        Whether a Python function runs in a process of its own. Turn it off for a debugger.
    shrink : bool
        Whether to shrink the first failing input.
    **more_params
        Parameters of both sides.

    Returns
    -------
    PortCheck

    Examples
    --------
    >>> check_port("py:hclust", "r:hclust", method="average", k=3).passed  # doctest: +SKIP
    True
    """
    ours, theirs = side_of(port), side_of(reference)
    if isinstance(theirs, PythonFunction):
        raise InputError(f"The reference comes second, and {theirs.name} is a Python function.")
    if isinstance(port, str) and port == reference and len(r_versions) < 2:
        raise InputError(f"The port and the reference are both {port}.")
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit}.")
    given = {**(params or {}), **more_params}
    for side in (ours, theirs):
        resolve_params(side, given)
    rules = Rules.of(theirs.spec, tolerance).declaring(shapes or {}, names or {})
    chosen = _chosen(battery, without, x is not None, bool(own_generator))
    cases = _cases(theirs, x, y, given, seed, chosen)
    if own_generator:
        cases = [_with_many_seeds(case, own_generator) for case in cases]
    references = [Reference(one, rules, time_limit) for one in _versions(theirs, r_versions)]
    mode = r_mode or os.environ.get("OMIPARITY_R_MODE") or "auto"

    with IsolatedProcess() as process:
        if isolate and isinstance(ours, PythonFunction):
            process.start("omiparity.parity.running")  # while R answers
        sources = [_answers(one, cases, mode, recordings) for one in references]
        _refuse_unknown_fields([*(shapes or ()), *(names or {}).values()], sources[0], rules)
        run = _Run(Port(ours, time_limit, process if isolate else None), rules, shrink)
        for source, suffix in zip(sources, _suffixes(r_versions), strict=True):
            run.judge_all(source, suffix)
    return PortCheck(
        port=ours.name,
        reference=theirs.name,
        cases=_with_omissions(run.cases),
        skipped=run.skipped,
        source="live" if all(source.live for source in sources) else "recording",
        versions=tuple(source.versions for source in sources),
        allow_undecidable=allow_undecidable,
        example=run.example,
        conclusions=run.conclusions,
        r_changes=_r_changes(sources, r_versions, rules),
    )


def _with_omissions(cases: dict[str, Comparison]) -> dict[str, Comparison]:
    """A port must not drop, on the hard cases, a field that it gives on the others."""
    given = {one.name for case in cases.values() for one in case.fields if one.informative}
    detail = "the port returns it on other cases, but not on this one"
    for name, case in cases.items():
        if dropped := [field for field in case.omitted if field in given]:
            fields = tuple(differs(field, detail, informative=False) for field in dropped)
            cases[name] = replace(case, verdict=Verdict.DIFFERENT, fields=case.fields + fields)
    return cases


def _chosen(
    battery: bool | Collection[str], without: Collection[str], has_data: bool, one_input: bool
) -> list[str]:
    if battery is True:
        battery = BATTERY if not one_input else () if has_data else ("noise",)
    chosen, left_out = ([one] if isinstance(one, str) else one or () for one in (battery, without))
    for name in {*chosen, *left_out} - set(BATTERY):
        raise unknown_name("case of the battery", name, BATTERY)
    return [name for name in chosen if name not in left_out]


def _cases(
    reference: Method, x: Any, y: Any, params: Mapping[str, Any], seed: Any, battery: list[str]
) -> list[Case]:
    seeds = list(dict.fromkeys(map(checked_seed, seed if isinstance(seed, Iterable) else [seed])))
    if not seeds:
        raise InputError("Give at least one seed.")
    if x is None and y is not None:
        raise InputError("y needs its x.")
    own = None if x is None else own_problem(x, y).for_method(reference.spec, reference.name)
    dataset = x if isinstance(x, Dataset) else None
    cases = [
        Case(f"{OWN}, seed {one}" if len(seeds) > 1 else OWN, own, params, (one,), dataset)
        for one in seeds
        if own
    ]
    cases += battery_cases(battery, reference.spec, params, seeds[0], own and own.joined())
    if not cases:
        raise InputError("There is nothing to check: give data, or keep some of the battery.")
    return cases


def _with_many_seeds(case: Case, count: bool | int) -> Case:
    count = N_SEEDS if count is True else count
    if not 2 <= count <= 2000:
        raise InputError(f"own_generator takes from 2 to 2000 seeds, not {count}.")
    return replace(case, seeds=tuple((case.seeds[0] + i) % R_INTEGER_MAX for i in range(count)))


def _versions(method: Method, versions: Sequence[str]) -> list[Method]:
    if not versions:
        return [method]
    if isinstance(versions, str) or not isinstance(method, RMethod | RFunction):
        raise InputError('r_versions is a list such as ["4.5", "4.3"], for a reference in R.')
    return [replace(method, environment=str(version)) for version in versions]


def _suffixes(versions: Sequence[str]) -> list[str]:
    return [f" (R {version})" for version in versions] if len(versions) > 1 else [""]


@dataclass(frozen=True)
class _Source:
    """One R's answers. It can be asked for more only if it is live."""

    answers: list[Answered]
    versions: Mapping[str, str]
    live: Reference | None


def _answers(
    reference: Reference, cases: list[Case], mode: str, folder: str | os.PathLike[str] | None
) -> _Source:
    if mode not in MODES:
        raise unknown_name("r_mode", mode, MODES)
    method, store = reference.method, None
    if isinstance(method, RMethod | RFunction):
        if folder is None and mode in ("record", "replay"):
            raise InputError(f"To {mode}, name the folder of recordings.")
        store = None if folder is None else Recordings(Path(folder), method, reference.rules)
    elif method.runs_in_r and mode in ("record", "replay"):
        raise InputError(f"The chain {method.name} cannot be recorded. Check each step instead.")
    if store and (mode == "replay" or (mode == "auto" and method.unavailable())):
        return _Source(*store.read(cases), live=None)
    if watch := store.watch if store and mode == "record" else None:
        watch.start()
    answers = []
    for case in cases:
        answers.append(reference.answer(case))
        if watch:
            watch.look()
        if case.is_own and _is_bad_input(outcome := answers[-1].outcomes[0]):
            raise outcome
    complaints = [one.outcomes[0] for one in answers if _is_bad_input(one.outcomes[0])]
    if complaints and not any(isinstance(one.outcomes[0], Fit) for one in answers):
        raise complaints[0]
    if store and mode == "record":
        answers = list(map(reference.measured, answers))
        store.write(answers)
    versions = method.session().versions(method.needs) if isinstance(method, NeedsR) else {}
    return _Source(answers, versions, reference)


def _refuse_unknown_fields(declared: list[str], source: _Source, rules: Rules) -> None:
    """A misspelt declaration would leave its field unchecked, or checked more loosely."""
    fits = [one.outcomes[0] for one in source.answers if isinstance(one.outcomes[0], Fit)]
    plain = replace(rules, names={})
    paths = [path for fit in fits for path in (*fit.fields(), *paired_fields(fit, fit, plain)[1])]
    for name in declared if paths else ():
        if python_name(name) not in map(python_name, paths):
            raise unknown_name("field of the reference", name, paths)


def _is_bad_input(outcome: Outcome) -> TypeGuard[InputError]:
    return isinstance(outcome, InputError) and not isinstance(outcome, RefusalError)


def _r_changes(
    sources: list[_Source], versions: Sequence[str], rules: Rules
) -> dict[str, Comparison]:
    changes, rules = {}, replace(rules, names={})
    for source, version in zip(sources[1:], versions[1:], strict=True):
        for other, first in zip(source.answers, sources[0].answers, strict=True):
            change = judge_by_rules(other.outcomes[0], first.outcomes[0], first.case.problem, rules)
            neither = not any(isinstance(one.outcomes[0], Fit) for one in (other, first))
            if change.verdict is not Verdict.IDENTICAL and not neither:
                changes[f"{first.case.name} (R {version} as the port of R {versions[0]})"] = change
    return changes


class _Run:
    """Runs the port on R's cases, and gathers the findings."""

    def __init__(self, port: Port, rules: Rules, shrink: bool) -> None:
        self.port, self.rules, self.shrink = port, rules, shrink
        self.cases: dict[str, Comparison] = {}
        self.skipped: dict[str, str] = {}
        self.example: Example | None = None
        self.conclusions: tuple[str, ...] = ()
        self.hung = False

    def judge_all(self, source: _Source, suffix: str) -> None:
        for answered in source.answers:
            case, theirs = answered.case, answered.outcomes[0]
            name = case.name + suffix
            if self.hung:
                self.skipped[name] = "The port ran out of time on an earlier case."
            elif _is_bad_input(theirs) or (isinstance(theirs, WorkerError) and not case.is_own):
                self.skipped[name] = f"The reference has no answer: {theirs}"
            elif len(case.seeds) > 1:
                self.cases[name] = self._judge_many(answered)
            else:
                self.cases[name] = self._judge_one(answered, source.live)

    def _outcome(self, case: Case, seed: int) -> Outcome:
        outcome = self.port.outcome(case, seed)
        self.hung |= isinstance(outcome, TimeLimitError)
        return outcome

    def _judge_many(self, answered: Answered) -> Comparison:
        case, outcomes = answered.case, []
        # Other seeds than R's, so that the two samples are independent.
        for seed in case.seeds:
            outcomes.append(self._outcome(case, (seed + len(case.seeds)) % R_INTEGER_MAX))
            if not isinstance(outcomes[-1], Fit | ValueError):
                break
        return compare_distributions(outcomes, answered.outcomes, self.rules)

    def _judge_one(self, answered: Answered, live: Reference | None) -> Comparison:
        case, theirs = answered.case, answered.outcomes[0]
        ours = self._outcome(case, case.seeds[0])
        moved = live.movements(answered) if live and not answered.movement else [answered.movement]
        comparison = judge_by_rules(ours, theirs, case.problem, self.rules, moved)
        comparison = replace(comparison, note=f"{comparison.note}\n{answered.note}".strip())
        if not comparison.passed and case.dataset and not self.conclusions:
            self.conclusions = conclusions(case.dataset, ours, theirs, self.rules)
        worth_it = self.shrink and comparison.verdict is Verdict.DIFFERENT and not self.hung
        if worth_it and live and self.example is None:
            self.example = self._shrunk(case, comparison, live)
        return comparison

    def _shrunk(self, case: Case, failure: Comparison, live: Reference) -> Example:
        def judged(problem: Problem, *, with_movement: bool = False) -> Comparison:
            answered = live.answer(replace(case, problem=problem))
            ours = self.port.outcome(answered.case, case.seeds[0])
            moved = live.movements(answered) if with_movement else ()
            return judge_by_rules(ours, answered.outcomes[0], problem, self.rules, moved)

        small = shrinking.shrink(case.problem, failure, judged)
        if (confirmed := judged(small, with_movement=True)).verdict is Verdict.DIFFERENT:
            case, failure = replace(case, problem=small), confirmed
        scripts = (script_for(side.method, case) for side in (live, self.port))
        return Example(case, failure, *scripts)
