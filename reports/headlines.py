"""What a study found, and how, in sentences."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import multimode
from typing import Any

import pandas as pd

from omiparity.core.results import Results, Status
from omiparity.core.verdict import Verdict
from omiparity.reports.columns import ScoreColumn, score_columns
from omiparity.reports.tables import parity_by_port, ranks_by_place
from omiparity.reports.wording import FAILURES_COUNT, SURVIVAL, counted, in_words, shown

_LEVEL = 0.05


def headlines(results: Results) -> list[tuple[str, str]]:
    """A topic and a few sentences for each score, for parity and for failures."""
    return [
        *_leaders(results),
        *_unequal_samples(results),
        ("Parity", _parity(results)),
        *_failures(results),
    ]


def _leaders(results: Results) -> Iterator[tuple[str, str]]:
    means, ranks = results.table("mean_ranks"), ranks_by_place(results)
    if means.empty:
        if not ranks.empty:
            yield "Ranks", "No data set and view was given to every method: see the leaderboard."
        return
    if not ranks["shared"].all():
        places = in_words(list(ranks["place"][ranks["shared"]].unique()))
        yield "Compared on", f"{places}, where every method ran. The leaderboard has the rest."
    ranks = ranks[ranks["shared"]]
    tests = {test["score"]: test for test in results.comparison["friedman"]}
    for score, rows in means.groupby("score", sort=False):
        score = str(score)
        leaders = rows[rows["mean_rank"] == rows["mean_rank"].min()]
        own = ranks[ranks["score"] == score]
        if own["place"].nunique() == 1:
            text = _in_one_place(score_columns(results)[score], own)
        else:
            text = f"{_lead(leaders, rows)}, with a mean rank of {rows['mean_rank'].min():.1f}. "
            text += _how_surely(rows, leaders, tests.get(score))
        unscored = own.groupby("method", sort=False)[["n_failed", "n_runs"]].sum()
        for method, (n_failed, n_runs) in unscored[unscored["n_failed"] > 0].head(3).iterrows():
            text += f" {method} lacks this score in {n_failed} of {counted(n_runs, 'run')}."
        yield "Survival" if score == SURVIVAL else score_columns(results)[score].title, text


def _lead(leaders: pd.DataFrame, everyone: pd.DataFrame) -> str:
    names = list(leaders["method"])
    if len(everyone) == 1:
        return f"{names[0]} is the only method"
    if len(names) == len(everyone):
        return "Both methods tie" if len(names) == 2 else f"All {len(names)} methods tie"
    return f"{in_words(names)} {'leads' if len(names) == 1 else 'lead'}"


def _in_one_place(score: ScoreColumn, rows: pd.DataFrame) -> str:
    scored = rows.dropna(subset="value")
    if scored.empty:
        return "No method has this score for most of its runs."
    if score.column != SURVIVAL:
        leaders = scored[scored["rank"] == scored["rank"].min()]
        return f"{_lead(leaders, rows)}, with {shown(leaders['value'].iloc[0], score.form)}."
    best = scored.sort_values("value").iloc[0]
    leaders = scored[scored["low"] <= best["high"]]
    value, low, high = (shown(best[end], "p") for end in ("value", "low", "high"))
    size = f"{value} (95% interval {low} to {high})" if best["low"] > 0 else f"at most {high}"
    text = (
        f"{_lead(leaders, rows)}. The smallest p is {size}, corrected for the method's search "
        "over parameters."
    )
    if len(leaders) > 1:
        text += " Overlapping intervals tie."
    return text + (" That is not significant at 5%." if best["value"] >= _LEVEL else "")


def _how_surely(rows: pd.DataFrame, leaders: pd.DataFrame, test: dict[str, Any] | None) -> str:
    n = int(rows["n_datasets"].iloc[0])
    if test is None:
        return f"That is over {counted(n, 'data set')}; a test takes five, and two methods."
    friedman = f"Friedman p = {shown(test['pvalue'], 'p')} over {n} data sets"
    if test["pvalue"] >= _LEVEL:
        return f"The differences could be chance ({friedman})."
    others = rows.drop(leaders.index)
    close = list(others[others["low"] <= leaders["high"].max()]["method"])
    rest = (
        f"its interval overlaps that of {in_words(close)}" if close else "no interval overlaps it"
    )
    return f"The methods differ ({friedman}); {rest}."


def _unequal_samples(results: Results) -> Iterator[tuple[str, str]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for one in results.records:
        if one.labels is not None:
            counts[one.place][one.method] = len(one.labels)
    unusual = []
    for place, by_method in counts.items():
        usual = max(multimode(by_method.values()))
        unusual += [
            f"{method} labels {n} samples of {place}, against {usual}"
            for method, n in by_method.items()
            if n != usual
        ]
    if unusual:
        yield "Samples", f"Not all methods are scored on the same samples: {in_words(unusual, 4)}."


def _parity(results: Results) -> str:
    ports = parity_by_port(results)
    if results.manifest["without_r"]:
        return "Not checked: this run was made without R. `omiparity r install` provides one."
    if not ports:
        return "Not checked: no method names a reference."
    sentences = []
    for (method, reference), runs in ports.items():
        failed = sum(not one.passed and one.verdict != Verdict.BOTH_REFUSE for _, one in runs)
        if all(one.verdict == Verdict.BOTH_REFUSE for _, one in runs):
            sentences.append(f"{method} and {reference} both refused, so nothing was compared.")
        elif failed:
            sentences.append(
                f"{method} does not match {reference} in {failed} of {counted(len(runs), 'run')}."
            )
        else:
            verdicts = in_words(sorted({one.verdict for _, one in runs}))
            sentences.append(
                f"{method} matches {reference} in {counted(len(runs), 'run')} ({verdicts})."
            )
    return " ".join(sentences)


def _failures(results: Results) -> Iterator[tuple[str, str]]:
    failed = [one for one in results.records if one.status != Status.OK or one.problems]
    if failed:
        methods = in_words(list(dict.fromkeys(one.method for one in failed)))
        total = counted(len(results.records), "run")
        yield "Failures", f"{len(failed)} of {total} failed ({methods}). {FAILURES_COUNT}"
