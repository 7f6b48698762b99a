"""What a study found, and how, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from omiparity.core.results import Results, Status
from omiparity.reports.tables import parity_by_port, ranks_by_place
from omiparity.reports.wording import SCORE_NAMES, SURVIVAL, counted, in_words, score_text, shown

_LEVEL = 0.05


def findings(results: Results) -> list[tuple[str, str]]:
    """A topic and a few sentences for each score, for parity and for failures."""
    return [*_leaders(results), ("Parity", _parity(results)), *_failures(results)]


def _leaders(results: Results) -> Iterator[tuple[str, str]]:
    means, ranks = results.table("mean_ranks"), ranks_by_place(results)
    if means.empty:
        return
    tests = {test["score"]: test for test in results.comparison["friedman"]}
    for score, rows in means.groupby("score", sort=False):
        score = str(score)
        leaders = rows[rows["mean_rank"] == rows["mean_rank"].min()]
        own = ranks[ranks["score"] == score]
        if own["place"].nunique() == 1:
            text = _in_one_place(score, own)
        else:
            text = f"{_lead(leaders, rows)}, with a mean rank of {rows['mean_rank'].min():.1f}. "
            text += _how_surely(rows, leaders, tests.get(score))
        yield "Survival" if score == SURVIVAL else SCORE_NAMES[score], text


def _lead(leaders: pd.DataFrame, everyone: pd.DataFrame) -> str:
    names = list(leaders["method"])
    if len(everyone) == 1:
        return f"{names[0]} is the only method"
    if len(names) == len(everyone):
        return f"All {len(names)} methods tie"
    return f"{in_words(names)} {'leads' if len(names) == 1 else 'lead'}"


def _in_one_place(score: str, rows: pd.DataFrame) -> str:
    scored = rows.dropna(subset="value")
    if scored.empty:
        return "No method has this score for most of its runs."
    if score != SURVIVAL:
        leaders = scored[scored["rank"] == scored["rank"].min()]
        return f"{_lead(leaders, rows)}, with {score_text(score, leaders['value'].iloc[0])}."
    best = scored.sort_values("value").iloc[0]
    leaders = scored[scored["low"] <= best["high"]]
    text = (
        f"{_lead(leaders, rows)}. The smallest p is {shown(best['value'], 'p')} (95% interval "
        f"{shown(best['low'], 'p')} to {shown(best['high'], 'p')}), corrected for the method's "
        "search over parameters."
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


def _parity(results: Results) -> str:
    ports = parity_by_port(results)
    if results.manifest["without_r"]:
        return "Not checked: this run was made without R. `omiparity r install` provides one."
    if not ports:
        return "Not checked: no method names a reference."
    sentences = []
    for (method, reference), runs in ports.items():
        failed = sum(not one.passed for _, one in runs)
        if failed:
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
        yield "Failures", f"{len(failed)} of {total} failed ({methods}). They rank last."


def methods_paragraph(results: Results) -> str:
    """What was done, ready for a paper's methods section."""
    manifest, runs = results.manifest, results.scores
    study = manifest["study"]
    settings = study["scores"]

    def scored(column: str) -> bool:
        return column in runs and bool(runs[column].notna().any())

    seeds = in_words([str(seed) for seed in study["seeds"]], 12)
    sentences = [
        f"We ran {in_words(list(runs['method'].unique()), 100)} on "
        f"{in_words(list(manifest['datasets']), 100)}, with seed{'s' * (len(study['seeds']) > 1)} "
        f"{seeds}, using omiparity {manifest['python']['omiparity']}."
    ]
    if scored(SURVIVAL):
        sentences.append(_survival_sentence(settings))
    if scored("n_enriched"):
        correction = {"bonferroni": "Bonferroni", "bh": "Benjamini–Hochberg"}[
            settings["correction"]
        ]
        sentences.append(
            "Clinical variables were tested by permutation (Pearson's χ² for categories, "
            f"Kruskal–Wallis for numbers), with {correction} correction at {settings['alpha']:g}."
        )
    if scored("stability"):
        refits = f"subsamples of {settings['fraction']:.0%} of the {settings['over']}"
        sentences.append(
            f"Stability is the mean per-cluster Jaccard index over {settings['n_subsamples']} "
            f"{'other seeds' if settings['over'] == 'seeds' else refits}."
        )
    sentences.append("Seeds were summarised by their median, and failed runs ranked last.")
    if parity_by_port(results):
        sentences.append(
            f"Parity was judged at a tolerance of {study['tolerance']:g} times each field's "
            "largest value, and integers exactly."
        )
    versions = manifest["python"] | manifest["r"]
    named = [
        f"{name} {one}" for name, one in versions.items() if name not in ("omiparity", "R's BLAS")
    ]
    return " ".join([*sentences, f"Software: {', '.join(named + manifest['blas'])}."])


def _survival_sentence(settings: dict[str, Any]) -> str:
    text = "Survival was compared by the log-rank test"
    if settings["rho"]:
        text += f" with Fleming–Harrington weights (ρ = {settings['rho']:g})"
    if settings["strata"]:
        text += f", stratified by {settings['strata']}"
    if settings["horizon"]:
        text += f", with follow-up cut at {settings['horizon']:g}"
    null = "Heinze's conditional resampling" if settings["conditional"] else "permuting labels"
    if settings["n_resamples"]:
        null += f" {settings['n_resamples']:,} times"
    elif settings["tail"] and not settings["conditional"]:
        null += " (multilevel splitting in the far tail)"
    return (
        f"{text}; p-values come from {null}. A method's best p-value was corrected for its search "
        "over parameters by min-p over shared permutations, or by Bonferroni's bound where that "
        "could not be resolved."
    )
