"""The audit of what clusters should not follow: sex, site, batch and length of follow-up."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.dataset import Dataset
from omiparity.core.errors import RefusalError
from omiparity.datasets.identifiers import is_barcode, patient_of
from omiparity.scores.clinical import enrichment
from omiparity.scores.survival import logrank
from omiparity.scores.variables import name_in_words, without_missing

# Matched against the words of a column's name. A tumour's site is anatomy, and no nuisance.
SEX = re.compile(r"^(patient |demographic |biological |reported )?(sex|gender)( at birth| code)?$")
_KINDS = {
    "sex": SEX,
    "site": re.compile(
        r"^(tissue source |source |study |trial |collection |recruit\w+ |clinical |sequencing )?"
        r"(site|cent(er|re))( code| id| name| no| number)?$|\b(tss|hospital|institution)\b"
    ),
    "batch": re.compile(r"\b(batch|plate|flow ?cell|lane|chip|platform)\b|^run( id)?$"),
}
_SOURCE_SITE, _FOLLOW_UP = "TCGA source site", "length of follow-up"
_N_RESAMPLES = 1000  # for follow-up, where only the side of the threshold matters
_COLUMNS = ["variable", "test", "n", "effect_size", "pvalue", "pvalue_low", "pvalue_high"]


def nuisance_columns(clinical: pd.DataFrame | None, named: Collection[str]) -> dict[str, str]:
    """The kind of each clinical column that is nuisance by its name, or is among the `named`."""
    kinds = {}
    for name in map(str, () if clinical is None else clinical.columns):
        matches = (kind for kind, pattern in _KINDS.items() if pattern.search(name_in_words(name)))
        if kind := next(matches, "other" if name in named else None):
            kinds[name] = kind
    return kinds


def audit(
    labels: "pd.Series[Any]", dataset: Dataset, named: Collection[str], alpha: float, seed: int
) -> pd.DataFrame:
    """A row for each testable nuisance. It is ``followed`` after Bonferroni's correction."""
    kinds = nuisance_columns(dataset.clinical, named)
    columns = {}
    for name in kinds:
        assert dataset.clinical is not None
        values = without_missing(dataset.clinical[name]).reindex(labels.index)
        columns[name] = values if kinds[name] == "other" else values.astype("category")
    names = list(map(str, labels.index))
    if "site" not in kinds.values() and all(map(is_barcode, names)):
        sites = [patient_of(name).split("-")[1] for name in names]
        columns[_SOURCE_SITE] = pd.Series(sites, labels.index, dtype="category")
        kinds[_SOURCE_SITE] = "site"
    rows: list[dict[Any, Any]] = []
    if columns:
        # The lower level keeps permuting until the side of the final threshold is known.
        level = max(alpha * len(columns) / (len(columns) + 1), 1e-6)
        with suppress(RefusalError):
            table = enrichment(columns, labels, variables=list(columns), alpha=level, seed=seed)
            rows += table[table["skipped"] == ""].reset_index()[_COLUMNS].to_dict("records")
    if dataset.survival is not None:
        with suppress(RefusalError):
            rows.append(_follow_up(labels, dataset.survival, seed))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["kind"] = table["variable"].map(kinds | {_FOLLOW_UP: "follow-up"})
    table["pvalue_adjusted"] = np.minimum(table["pvalue"] * len(table), 1.0)
    return table.assign(followed=table["pvalue_adjusted"] < alpha)


def plainly_follows_follow_up(rows: Iterable[Mapping[str, Any]]) -> bool:
    """From the rows of an `audit`: whether no permutation separated follow-up as well."""
    return any(row["kind"] == "follow-up" and row["pvalue_low"] == 0 for row in rows)


def _follow_up(labels: "pd.Series[Any]", survival: pd.DataFrame, seed: int) -> dict[str, Any]:
    """The log-rank test with censoring as the event."""
    censored = 1 - survival["event"].astype(float)
    test = logrank(
        survival["time"], censored, labels, seed=seed, n_resamples=_N_RESAMPLES, conditional=False
    )
    values = _FOLLOW_UP, "reverse log-rank", test.n, None, test.pvalue, *test.interval
    return dict(zip(_COLUMNS, values, strict=True))
