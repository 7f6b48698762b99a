"""``op.check_port``: any port against any R function."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from omiparity.adapters.auto_k import resolve_params
from omiparity.adapters.method import Method
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.r.values import packages_for
from omiparity.adapters.spec import R_INTEGER_MAX
from omiparity.adapters.users.in_python import PythonFunction
from omiparity.adapters.users.in_r import UserR
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit
from omiparity.core.verdict import Verdict
from omiparity.forks import ForkedProcess
from omiparity.parity import sides as sides_module
from omiparity.parity.battery import BATTERY, SEED_CASES, Battery, chosen_cases
from omiparity.parity.case import OWN, Case, checked_arguments
from omiparity.parity.comparison import Comparison
from omiparity.parity.declarations import refuse_unknown_cases, refuse_unknown_fields
from omiparity.parity.distribution import N_SEEDS
from omiparity.parity.judging import judge
from omiparity.parity.passing import assess
from omiparity.parity.port_check import PortCheck
from omiparity.parity.rules import DEFAULT_TOLERANCE, Rules
from omiparity.parity.sides import Port, Reference, side_of
from omiparity.parity.sources import Folder, Source, answers_of, chosen_mode
from omiparity.parity.trial import Trial, unchecked_arguments
from omiparity.parity.user_cases import added_cases, case_of, checked_seeds, for_each_seed

_MOST_SEEDS = 2000


def check_port(
    port: Any,
    reference: Any,
    /,
    x: Any = None,
    *,
    args: Mapping[str, Any] | None = None,
    y: Any = None,
    seed: int | Sequence[int] = 1,
    params: Mapping[str, Any] | None = None,
    cases: Mapping[str, Mapping[str, Any]] | None = None,
    battery: bool | Collection[str] = True,
    without: Collection[str] = (),
    fields: Mapping[str, Any] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    names: Mapping[str, str] | None = None,
    shapes: Mapping[str, str] | None = None,
    expect_error: bool | Collection[str] = False,
    allow_undecidable: bool = False,
    own_generator: bool | int = False,
    recordings: Folder = None,
    r_mode: str | None = None,
    r_versions: Sequence[str] = (),
    time_limit: float | None = 300.0,
    isolate: bool = True,
    shrink: bool = True,
    **more_params: Any,
) -> PortCheck:
    """Check that a port gives R's answer, element by element, and explain any difference.

    Parameters
    ----------
    port : callable or str
        A function, a method's name, ``module:function`` or ``file.py:function``.
    reference : str or R
        ``op.R(code)``, ``package::function``, ``file.R:function`` or a method's name.
    x, y : optional
        The short form: a first argument, and its targets. Numbers reach the port as a float
        array and R as a vector or matrix, and small generated ones make up the battery.
    args : mapping, optional
        Arguments that both sides get by name and as they are. The battery is derived from them.
    seed : int or sequence of int
        Random seed. With several, your data are checked once for each.
    params : mapping, optional
        Parameters of both sides, beside `x`, whose names this function uses itself.
    cases : mapping, optional
        Further cases by name, each with the arguments that it changes.
    battery : bool or collection of str
        Whether to run the battery of hard cases too, or which of them.
    without : collection of str
        Cases of the battery to leave out.
    fields : mapping, optional
        ``op.close``, ``op.ignore`` or ``op.known`` for the fields of those paths.
    tolerance : float
        The relative error that each element may have.
    names : mapping, optional
        R's name for a field, a column or a row of the port.
    shapes : mapping, optional
        What a field of R's is: ``"partition"``, ``"tree"``, ``"embedding"``, ``"eigenvalues"``,
        ``"by-cluster"``, ``"leaf-order"``, ``"pvalues"`` or ``"numbers"``.
    expect_error : bool or collection of str
        Whether both sides must stop on your data, or on which of your cases.
    allow_undecidable : bool
        Whether a difference passes if R's own answer moves as far under last-bit noise.
    own_generator : bool or int
        Test for the same distribution over 400 seeds, or this many, without the battery.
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
        True if the check passed. It prints as its explanation.

    Raises
    ------
    InputError
        If an option, a name or the R code is wrong. That is never a verdict.
    RUnavailableError
        If there is neither an R with the packages nor a recording of this check.

    Examples
    --------
    >>> check_port("py:hclust", "r:hclust", method="average", k=3).passed  # doctest: +SKIP
    True
    """
    given = {**checked_arguments(params), **checked_arguments(args), **more_params}
    ours, theirs = _sides(port, reference, len(r_versions))
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit}.")
    rules = Rules.between(ours, theirs, tolerance).declaring(shapes, names, fields)
    seeds, mode = checked_seeds(seed), chosen_mode(r_mode)

    own = case_of(x, y, given, seeds[0], (ours, theirs))
    for side in (ours, theirs):
        resolve_params(side, own.params)
    by_name = args is not None or (
        isinstance(ours, PythonFunction) and ours.is_called_by_name(given)
    )
    has_data = x is not None or own.problem is not None or by_name
    chosen = for_each_seed(own, seeds) if has_data else []
    chosen += added_cases(cases or {}, x, y, given, seeds[0], (ours, theirs))
    users_cases = [case.name for case in chosen]
    if own_generator and battery is True:
        battery = False if chosen else ["noise"]
    wanted = [name for name in chosen_cases(battery, without) if name not in users_cases]
    generates_x = own.problem is not None or not has_data
    maker = Battery(own, ours, theirs, generates_x)
    battery_cases = maker.usual(wanted) if battery is True else wanted
    hard_cases, not_applicable = maker.cases(battery_cases)
    chosen = [_with_many_seeds(case, own_generator) for case in chosen + hard_cases]
    if not chosen:
        raise InputError("There is nothing to check: give data, or keep some of the battery.")
    expected_errors = _expected_errors(expect_error, users_cases)
    refuse_unknown_cases(rules, expected_errors, [*users_cases, *BATTERY, *SEED_CASES])

    references = [
        Reference(one, rules, time_limit) for one in _versions(theirs, r_versions, chosen)
    ]
    with ForkedProcess(sides_module.__name__) as process:
        if isolate and isinstance(ours, PythonFunction):
            process.start()  # while R answers
        sources = [answers_of(one, chosen, mode, recordings) for one in references]
        declared = [*(shapes or ()), *rules.names.values()]
        refuse_unknown_fields(declared, (one.first for one in sources[0].answers), rules)
        trial = Trial(Port(ours, time_limit, process if isolate else None), rules, shrink)
        for number, source in enumerate(sources):
            trial.judge_all(source, f" (R {r_versions[number]})" if len(sources) > 1 else "")
    assessment = assess(
        trial.cases,
        rules,
        users_cases=users_cases,
        expected_errors=expected_errors,
        problems=unchecked_arguments(sources[0], rules),
        allow_undecidable=allow_undecidable,
        case_names=trial.case_names,
    )
    return PortCheck(
        port=ours.name,
        reference=theirs.name,
        assessment=assessment,
        rules=rules,
        skipped=trial.skipped,
        not_applicable=not_applicable,
        battery=tuple(battery_cases),
        left_out=tuple(one for one in maker.usual(BATTERY) if one not in (*wanted, *users_cases)),
        source="live" if all(source.live for source in sources) else "recording",
        versions=tuple(source.versions for source in sources),
        platforms=tuple(source.platform for source in sources),
        notes=(trial.port.note,) if trial.port.note else (),
        example=trial.example,
        conclusions=trial.conclusions,
        r_changes=_r_changes(sources, r_versions, rules),
    )


def _sides(port: Any, reference: Any, n_versions: int) -> tuple[Method, Method]:
    ours, theirs = side_of(port), side_of(reference)
    if isinstance(theirs, PythonFunction):
        raise InputError(f"The reference comes second, and {theirs.name} is a Python function.")
    if ours.runs_in_r == theirs.runs_in_r and port == reference and n_versions < 2:
        raise InputError(f"The port and the reference are both {theirs.name}.")
    return ours, theirs


def _expected_errors(expect_error: bool | Collection[str], users_cases: list[str]) -> list[str]:
    if expect_error is True:
        return [name for name in users_cases if name.startswith(OWN)]
    return [expect_error] if isinstance(expect_error, str) else list(expect_error or ())


def _with_many_seeds(case: Case, count: bool | int) -> Case:
    if not count:
        return case
    count = N_SEEDS if count is True else count
    if not 2 <= count <= _MOST_SEEDS:
        raise InputError(f"own_generator takes from 2 to {_MOST_SEEDS} seeds, not {count}.")
    return replace(case, seeds=tuple((case.seeds[0] + i) % R_INTEGER_MAX for i in range(count)))


def _versions(method: Method, versions: Sequence[str], cases: Sequence[Case]) -> list[Method]:
    """The reference in each R that was asked for, with the packages that its arguments need."""
    if isinstance(method, UserR):
        params = [dict(case.params) for case in cases if case.is_users] or [dict(cases[0].params)]
        method = replace(method, also_needs=packages_for(params))
    if not versions:
        return [method]
    if isinstance(versions, str) or not isinstance(method, RMethod | UserR):
        raise InputError('r_versions is a list such as ["4.5", "4.3"], for a reference in R.')
    return [replace(method, environment=str(version)) for version in versions]


def _r_changes(
    sources: list[Source], versions: Sequence[str], rules: Rules
) -> dict[str, Comparison]:
    changes = {}
    for source, version in zip(sources[1:], versions[1:], strict=True):
        for other, first in zip(source.answers, sources[0].answers, strict=True):
            change = judge(other.first, first.first, first.case, rules.for_r_alone())
            neither = not any(isinstance(one.first, Fit) for one in (other, first))
            if change.verdict is not Verdict.IDENTICAL and not neither:
                changes[f"{first.case.name} (R {version} as the port of R {versions[0]})"] = change
    return changes
