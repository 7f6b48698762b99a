"""What the gate keeps of a run. docs/formats.md specifies the file."""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from math import sqrt
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from omiparity.core.errors import InputError
from omiparity.core.files import write_json
from omiparity.core.results import Record, Status

_EXACT_SCORES = ("logrank_statistic", "ari", "nmi", "silhouette", "cv_accuracy")
_ROUNDING = 1e-6


class Score(BaseModel):
    """A value, and the range that resampling or rounding alone could move it in."""

    value: float
    low: float
    high: float


class Times(BaseModel):
    """Every time of each side, in seconds."""

    port: list[float] = Field(min_length=1)
    reference: list[float] = Field(min_length=1)

    @property
    def typical(self) -> tuple[float, float]:
        """The lower quartiles: load only adds to a time, and the very shortest is luck."""
        return float(np.quantile(self.port, 0.25)), float(np.quantile(self.reference, 0.25))


class Entry(BaseModel):
    """One task. `samples` is a hash of the identifiers, in the order of `labels`."""

    place: str
    title: str
    status: str
    message: str = ""
    reference: str | None = None
    verdict: str | None = None
    samples: str | None = None
    labels: str | None = None
    scores: dict[str, Score] = {}
    times: Times | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.place, self.title


class Baseline(BaseModel):
    format: Literal["omiparity-baseline"]
    version: Literal[1]
    tasks: list[Entry]


def read_baseline(path: Path) -> list[Entry]:
    try:
        return Baseline.model_validate_json(path.read_bytes()).tasks
    except FileNotFoundError:
        raise InputError(f"There is no baseline {path}. Make it with --update.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{path} is not a baseline that this omiparity reads "
            f"({'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}). "
            "Name another file, or delete this one and use --update."
        ) from None


def write_baseline(path: Path, entries: Iterable[Entry]) -> None:
    baseline = Baseline(format="omiparity-baseline", version=1, tasks=list(entries))
    write_json(path, baseline.model_dump(exclude_defaults=True))


def entry_of(record: Record, n_subsamples: int) -> Entry:
    settings = [f"{name}={json.dumps(value)}" for name, value in sorted(record.params.items())]
    entry = Entry(
        place=record.place,
        title=" ".join([record.method, *settings, f"seed={record.seed}"]),
        status=Status.ERROR if record.problems and record.status == Status.OK else record.status,
        message="\n".join(filter(None, [record.message, *record.problems])),
        scores=dict(_scores(record, n_subsamples)),
        times=times_of(record),
    )
    if record.parity:
        entry.reference, entry.verdict = record.parity.reference, record.parity.verdict
        entry.message = entry.message or ("" if record.parity.passed else record.parity.explanation)
    if record.labels is not None:
        entry.samples = sha256(json.dumps(record.ids).encode()).hexdigest()[:16]
        entry.labels = " ".join(map(str, pd.factorize(pd.Series(record.labels))[0] + 1))
    return entry


def times_of(record: Record) -> Times | None:
    if not (record.parity and record.parity.cost.repeats and record.cost.repeats):
        return None
    return Times(port=record.cost.repeats, reference=record.parity.cost.repeats)


def _scores(record: Record, n_subsamples: int) -> Iterator[tuple[str, Score]]:
    scores = {name: value for name, value in record.scores.items() if value is not None}
    for name in _EXACT_SCORES:
        if name in scores:
            yield name, _around(scores[name], _ROUNDING * max(abs(scores[name]), 1))
    if record.embedding:
        # Weighted lengths of the rows, which no flip or turn of the axes changes.
        lengths = np.sqrt(np.nansum(np.array(record.embedding, float) ** 2, axis=1))
        size = float(lengths @ np.random.RandomState(0).uniform(size=len(lengths)) / len(lengths))
        yield "embedding's fingerprint", _around(size, _ROUNDING * size)
    if "logrank_pvalue" in scores:
        yield "logrank_pvalue", _score(*(scores[f"logrank_{p}"] for p in ("pvalue", "low", "high")))
    for row in record.details.get("enrichment", ()):
        if row["pvalue"] is not None:
            # The adjusted value decides what is enriched, and shares the raw one's relative error.
            adjusted, factor = row["pvalue_adjusted"], row["pvalue_adjusted"] / row["pvalue"]
            low, high = (factor * row[f"pvalue_{end}"] for end in ("low", "high"))
            yield f"enrichment of {row['variable']}", _score(adjusted, low, high)
    if "stability" in scores:
        # The largest standard error that a mean of values from 0 to 1 can have. Each run has half.
        mean = scores["stability"]
        error = sqrt(max(mean * (1 - mean), 0) / n_subsamples)
        yield "stability", _around(mean, error / 2 + _ROUNDING)


def _around(value: float, reach: float) -> Score:
    return Score(value=value, low=value - reach, high=value + reach)


def _score(value: float, low: float, high: float) -> Score:
    return Score(
        value=value, low=min(low, value) * (1 - _ROUNDING), high=max(high, value) * (1 + _ROUNDING)
    )
