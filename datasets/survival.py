"""Survival tables: which columns are the endpoint, and which way the status is coded."""

import re
from functools import cache, lru_cache, partial

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats
from omiparity.core.errors import InputError, listing
from omiparity.datasets.cells import as_text, words
from omiparity.datasets.clinical import known_cells, without_missing
from omiparity.datasets.errors import choose
from omiparity.datasets.identifiers import one_row_each
from omiparity.datasets.settings import SurvivalReading
from omiparity.datasets.table import Table, numbers_of

_ENDPOINTS = {
    "os": "overall(?: survival)?",
    "dss": "disease specific(?: survival)?",
    "dfs": "disease free(?: survival)?",
    "pfs": "progression free(?: survival)?",
    "rfs": "(?:relapse|recurrence) free(?: survival)?",
    "efs": "event free(?: survival)?",
    **{name: name for name in ("dfi", "pfi", "dmfs", "mfs", "ttp")},
}
_TIME_WORDS = {"time", "times", "days", "months", "years", "weeks", "futime", "duration", "stime"}
_TIME_WORDS |= {"followup", "follow", "survtime", "day", "month"}
_EVENT_WORDS = {"event", "events", "status", "death", "dead", "died", "deceased", "fustat", "vital"}
_EVENT_WORDS |= {"ind", "indicator", "observed", "outcome"}
# In some fields 1 under such a name is a death, and in others it is not.
_DOUBTFUL_WORDS = {"censor", "cens", "censoring", "cnsr", "survival", "surv"}
_REVERSED_WORDS = {"censored", "alive", "living", "survived"}
_FILLERS = {"in", "to", "up", "fu", "is", "of", "last", "patient", "survival", "surv"}
_FEWEST_FOR_A_PATTERN = 3
_TO_DEATH = re.compile(r"days to death|death days to")
_TO_FOLLOW_UP = re.compile(r"days to last (follow ?up|contact)|last contact days to")
_SELF_EVIDENT = {
    **dict.fromkeys(["dead", "deceased", "died", "death", "event", "relapse", "progression"], 1.0),
    **dict.fromkeys(["alive", "living", "censored", "censor", "no event"], 0.0),
}
# The words after a digit. "Alive with disease" and "dead, tumour free" depend on the endpoint.
_NO_EVENT = re.compile(
    r"alive|living|censor(ed)?|(complete )?remission|(alive|living)? ?(ned|(no|not|without) .*)"
    r"|(?!dead|died|deceased).*free"
)
_AN_EVENT = re.compile(
    r"((dead|deceased|died|death|dod|event|relapsed?|recurred|recurrence|progress(ed|ion))"
    r"( or)? ?)+|(dead|died) (of|with) (disease|tumou?r|cancer)"
)
_YES_OR_NO = {
    **dict.fromkeys(["true", "t", "yes", "y"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n"], 0.0),
}


def extract_survival(table: Table, reading: SurvivalReading) -> None:
    """Leave the columns ``time`` and ``event``, and one row for each patient who has both."""
    with table.naming():
        table.notes.append(f"{len(table.frame):,} rows")
        times, event_column = _endpoint(table, reading)
        if len(times) == 1 and event_column:
            table.notes.append(f"time from {times[0]!r}")
            time, event = _time(table, times[0]), _event(table, event_column, reading)
        else:
            time, event = _from_two_times(table, times, event_column, reading)
        _refuse_one_sided(time, event, times)
        frame = pd.DataFrame({"time": time, "event": event}, index=table.frame.index)
        frame = without_missing(table, frame, ~np.isnan(time + event), "a time and a status")
        frame = frame.astype({"event": np.int64})
        table.frame, notes = one_row_each(frame, reading, about_patients=True)
        table.notes += [*notes, f"{table.frame['event'].sum():,} events"]


def _refuse_one_sided(time: Floats, event: Floats, times: list[str]) -> None:
    for status, patients in ((0, "without an event"), (1, "with an event")):
        group = time[event == status]
        if len(group) >= _FEWEST_FOR_A_PATTERN and np.isnan(group).all():
            raise InputError(
                f"no patient {patients} has a time in {listing(map(repr, times))}. If their times "
                "are in another column, set time = ['time to death', 'time to last follow-up']."
            )


def _parts(name: str) -> tuple[str, set[str]]:
    """The endpoint that a column's name mentions, if any, and its other words."""
    text = " ".join(words(name))
    for endpoint, phrase in _ENDPOINTS.items():
        joined = rf"{endpoint}(?=\b|time|status|event|days|months)"
        rest, found = re.subn(rf"\b({phrase}\b|{joined})", " ", text)
        if found:
            return endpoint, set(rest.split())
    return "", set(text.split())


def names_an_endpoint(name: str) -> bool:
    """Whether a column of this name could be taken for a survival time or status."""
    return _role_by_name(name) is not None


def _role(table: Table, name: str) -> str | None:
    if (role := _role_by_name(name)) != "either":
        return role
    # "OS" is a status beside "OS.time", and a time beside "OS.status".
    values = {table.notation.number(cell) for cell in known_cells(table, name) if cell}
    return "event" if values <= {0, 1, None} or values <= {1, 2} else "time"


@lru_cache(maxsize=4096)  # every enrichment asks about every column
def _role_by_name(name: str) -> str | None:
    endpoint, rest = _parts(name)
    spelled = " ".join(words(name))
    if _TO_DEATH.fullmatch(spelled):
        return "death"
    if _TO_FOLLOW_UP.fullmatch(spelled):
        return "follow-up"
    if rest & _TIME_WORDS:
        return "time" if rest <= _TIME_WORDS | _FILLERS | {"event", "death"} else None
    if (endpoint and not rest) or rest in ({"survival"}, {"surv"}):
        return "either"
    status_words = _EVENT_WORDS | _DOUBTFUL_WORDS | _REVERSED_WORDS
    return "event" if rest & status_words and rest <= status_words | _FILLERS else None


def _endpoint(table: Table, reading: SurvivalReading) -> tuple[list[str], str | None]:
    """The time column, or days to death and to last follow-up, and the status column."""
    names = table.frame.columns.tolist()
    roles = {name: _role(table, name) for name in names if name}

    def having(role: str) -> list[str]:
        return [name for name, found in roles.items() if found == role]

    def goes_with(name: str, other: str) -> bool:
        return (_parts(name)[0] or "os") == (_parts(other)[0] or "os")

    pair = having("death")[:1] + having("follow-up")[:1]
    options = [[name] for name in having("time")] + [pair] * (len(pair) == 2)
    if len(pair) < 2 and options:
        # A follow-up time may stop short of the death that another column dates.
        options += [[name] for name in having("death") if _is_follow_up(options[0][0])]
    if reading.time:
        stands_for_pair = len(pair) == 2 and list(reading.time) == pair[:1]
        options = [pair if stands_for_pair else list(reading.time)]
        for name in options[0]:
            known_cells(table, name)
    elif reading.event and len(options) > 1:
        options = [times for times in options if goes_with(times[0], reading.event)] or options
    if len(options) != 1:
        raise _question("time", [times[0] for times in options], names)
    (times,) = options
    if reading.event:
        return times, reading.event
    events = [name for name in having("event") if goes_with(name, times[0]) and name != times[0]]
    if not any(_parts(name)[0] == "" for name in events) and not _parts(times[0])[0]:
        # A plain "time" may belong to any of the endpoints.
        events = having("event") if events and len(times) == 1 else events
    alike = [name for name in events if _parts(name)[0] == _parts(times[0])[0]] or events
    direct = [name for name in alike if not _is_indirect(name)] or alike
    if len(direct) > 1 or not (direct or len(times) == 2):
        raise _question("event", direct, names)
    return times, direct[0] if direct else None


def _question(setting: str, candidates: list[str], names: list[str]) -> InputError:
    if candidates:
        found = f"each of {listing(map(repr, candidates), limit=20)} may be the {setting}"
    else:
        found = f"no column is clearly the {setting}, among {listing(map(repr, names), limit=20)}"
    return choose(f"{found}.", setting, candidates or names, f"{{}} is the {setting}")


def _is_follow_up(name: str) -> bool:
    return bool({"follow", "followup", "fu", "last"} & set(words(name)))


def _is_indirect(name: str) -> bool:
    rest = _parts(name)[1]
    doubtful = _DOUBTFUL_WORDS - ({"survival", "surv"} if len(rest) > 1 else set())
    is_negated = "censor" in name.lower() or name.lower().endswith("free")
    return is_negated or bool(rest & (_REVERSED_WORDS | doubtful))


def _time(table: Table, name: str) -> Floats:
    cells = known_cells(table, name)
    time = numbers_of(cells, table.notation, partial(table.place, column=name))
    impossible = np.flatnonzero((time < 0) | np.isinf(time))
    if impossible.size:
        codes = list(dict.fromkeys(cells[row] for row in impossible))
        raise InputError(
            f"{table.place(int(impossible[0]), name)}: {codes[0]} is not a possible time. "
            f"To leave such patients out, set missing = {codes[:20]}."
        )
    return time


def _from_two_times(
    table: Table, times: list[str], event_column: str | None, reading: SurvivalReading
) -> tuple[Floats, Floats]:
    death, follow_up = (_time(table, name) for name in times)
    table.notes.append(f"time from {times[0]!r} for the dead and {times[1]!r} for the living")
    has_died = ~np.isnan(death)
    event = _event(table, event_column, reading) if event_column else has_died.astype(np.float64)
    for row in np.flatnonzero(has_died & (event == 0))[:1].tolist():
        raise InputError(
            f"{table.place(row, times[0])}: a day of death is given, but {event_column!r} says "
            "that the patient is alive. Correct it, or name the patient in drop_rows."
        )
    if not event_column:
        for row in np.flatnonzero((death == 0) & (follow_up > 0))[:1].tolist():
            raise InputError(
                f"{table.place(row, times[0])}: the day of death is 0, yet follow-up goes on. If 0 "
                "stands for a living patient, empty those cells or name a status column as event."
            )
    return np.where(event == 1, death, follow_up), event


def _event(table: Table, name: str, reading: SurvivalReading) -> Floats:
    @cache
    def spelled(cell: str) -> str:
        number = table.notation.number(cell)
        return cell.lower() if number is None else as_text(number)

    cells = list(map(spelled, known_cells(table, name)))
    values = sorted(set(cells) - {""})
    if reading.event_values:
        events = {spelled(as_text(value)) for value in reading.event_values}
        if events.isdisjoint(values):
            raise InputError(f"column {name!r} holds {listing(values)}, and none of event_values.")
        coding = {value: float(value in events) for value in values}
    else:
        # Under a name such as "censored", digits say nothing.
        numbered = {} if _is_indirect(name) else _numbered(values)
        coding = _coding(name, values, numbered)
        for value in filter(partial(_contradicts, numbered=numbered), values):
            raise InputError(
                f"{table.place(cells.index(value), name)}: in {value!r}, the word contradicts the "
                "number. Correct it, or set event_values to those that mean an event."
            )
    for row, cell in enumerate(cells):
        if cell and cell not in coding:
            raise InputError(
                f"{table.place(row, name)}: the meaning of {cell!r} is not clear, in a column that "
                f"holds {listing(map(repr, values), limit=10)}. Set event_values to those that "
                "mean a death or another event, and missing to those that mean unknown."
            )
    meanings = (f"{value} = {'event' if coding[value] else 'censored'}" for value in values)
    table.notes.append(f"status from {name!r} ({listing(meanings, limit=10)})")
    return np.array([coding.get(cell, np.nan) for cell in cells])


def _digit_and_word(value: str) -> tuple[str, str]:
    """The two halves of ``1:deceased``."""
    found = re.fullmatch(r"(\d) *:(.*)", value)
    return (found[1], " ".join(words(found[2]))) if found else ("", value)


def _contradicts(value: str, numbered: dict[str, float]) -> bool:
    """Whether the word of a status such as ``1:NED`` says the opposite of its digit."""
    digit, word = _digit_and_word(value)
    return {numbered.get(digit), _meaning(word)} == {0, 1}


def _meaning(word: str) -> int | None:
    return 0 if _NO_EVENT.fullmatch(word) else 1 if _AN_EVENT.fullmatch(word) else None


def _numbered(values: list[str]) -> dict[str, float]:
    """What the digits mean: 0/1, or 1/2 as in R."""
    digits = {_digit_and_word(value)[0] or value for value in values}
    return {"1": 0.0, "2": 1.0} if "2" in digits and "0" not in digits else {"0": 0.0, "1": 1.0}


def _coding(name: str, values: list[str], numbered: dict[str, float]) -> dict[str, float]:
    """1 for the values that surely mean an event, and 0 for those that surely do not."""
    coding = {}
    for value in values:
        digit, word = _digit_and_word(value)
        if word in _SELF_EVIDENT:
            coding[value] = _SELF_EVIDENT[word]
        # Forms code "1:yes, 2:no" as often as the reverse, so there the word must settle it.
        elif digit in numbered and ("0" in numbered or _meaning(word) is not None):
            coding[value] = numbered[digit]
    if not _is_indirect(name):
        # Under "vital status" or "survival status", yes may answer either question.
        is_about_life = bool({"vital", "survival"} & set(words(name)))
        coding |= {"true": 1.0, "false": 0.0} if is_about_life else _YES_OR_NO
        coding |= numbered
    elif _parts(name)[1] & _REVERSED_WORDS:
        coding |= {word: 1 - meaning for word, meaning in _YES_OR_NO.items()}
    return coding
