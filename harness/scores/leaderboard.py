"""Compares the methods of a study, from its table of scores."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.dataset import Dataset
from omiparity.core.errors import RefusalError
from omiparity.scores.agreements import agreement
from omiparity.scores.declared import all_scores
from omiparity.scores.ranks import friedman, interval_ranks, mean_ranks
from omiparity.scores.search import best_of_search
from omiparity.scores.settings import ScoreSettings

SURVIVAL = "logrank_pvalue"
_ESTIMATE = [SURVIVAL, "logrank_low", "logrank_high"]
_PLACE = ["dataset", "view"]
_MOST_PAIRS = 20  # of runs, behind one median agreement

LabelsOf = Callable[[Hashable], "pd.Series[Any] | None"]

_COLUMNS = {
    "ranks": "dataset view score method value low high rank n_runs n_failed shared",
    "mean_ranks": "score method mean_rank low high n_datasets",
    "friedman": "score statistic df pvalue n_datasets",
    "searches": "dataset view method seed params pvalue_uncorrected pvalue low high correction "
    "n_labelings n_failed",
    "agreement": "dataset view k first second ari nmi intersection n_pairs",
    "across_seeds": "dataset view method params ari nmi intersection n_pairs",
}


@dataclass(frozen=True)
class Leaderboard:
    """The tables of :func:`leaderboard`. Each has its columns even when it has no rows.

    Attributes
    ----------
    ranks : DataFrame
        For each ``dataset``, ``view``, ``score`` and ``method``: its ``value``, the interval
        ``low`` to ``high`` of a p-value, its ``rank``, ``n_runs``, and ``n_failed`` for runs
        without that score. The value is missing if failures reach its median. ``shared`` says
        whether every method of the study was given this data set and view.
    mean_ranks : DataFrame
        For each ``score`` and ``method``, best first: ``mean_rank``, ``n_datasets``, and from
        five of those on, ``low`` and ``high``.
    friedman : DataFrame
        For each ``score`` on five data sets or more: ``statistic``, ``df`` and ``pvalue``.
    searches : DataFrame
        For each ``dataset``, ``view``, ``method`` and ``seed``: the ``params`` with the best
        log-rank p-value, that ``pvalue_uncorrected``, and ``pvalue``, ``low`` and ``high`` after
        the ``correction`` for ``n_labelings`` tries.
    agreement : DataFrame
        For each ``dataset``, ``view``, ``k`` and pair of methods ``first`` and ``second``: the
        median ``ari``, ``nmi`` and ``intersection`` level (over all of the first's rows).
    across_seeds : DataFrame
        The same between the seeds of one ``method`` and ``params``.
    """

    ranks: pd.DataFrame
    mean_ranks: pd.DataFrame
    friedman: pd.DataFrame
    searches: pd.DataFrame
    agreement: pd.DataFrame
    across_seeds: pd.DataFrame


def leaderboard(
    scores: pd.DataFrame,
    labels_of: LabelsOf,
    datasets: Mapping[str, Dataset],
    settings: ScoreSettings | None = None,
    seed: int = 0,
) -> Leaderboard:
    """Rank the methods on each score, within each data set and across them.

    A method's log-rank p-value is the best of its parameters, corrected for that search. Its
    other scores are the median over its parameters. Seeds count by their median. A run that
    failed or has no score is the worst possible. Mean ranks are over the data sets and views that
    were given to every method.

    Parameters
    ----------
    scores : DataFrame
        One row per run, with a unique index: ``dataset``, ``view``, ``method``, ``params`` (JSON),
        ``seed``, ``status`` (``"ok"`` or not) and any of the score columns.
    labels_of : callable
        Gives the labels of the row with that index, by identifier, or None if it has none. It is
        asked only about rows that are ``"ok"``.
    datasets : mapping of str to Dataset
    settings : ScoreSettings, optional
        Those that the scores were computed with.
    seed : int
        For the shared permutations.
    """
    runs = scores.reindex(columns=scores.columns.union([*_ESTIMATE, "view"], sort=False))
    ranked = [one for score in all_scores() for one in score.shown_columns if one.better]
    signs = {one.name: 1 if one.better == "higher" else -1 for one in ranked if one.name in runs}
    names = list(signs)
    numbers = [*_ESTIMATE[1:], *names]
    ok = runs["status"] == "ok"
    runs[numbers] = runs[numbers].apply(pd.to_numeric).astype(float).where(ok, axis=0)
    labels = cache(lambda row: labels_of(row) if ok[row] else None)
    # A method that works but gives no clusters, such as an embedding, is not in this contest.
    works = ok.groupby(runs["method"]).transform("any")
    labelled = np.array([labels(row) is not None for row in runs.index], bool)
    clusters = runs[names].notna().any(axis=1) | labelled
    runs = runs[clusters.groupby(runs["method"]).transform("any") | ~works]

    found: dict[str, list[dict[str, Any]]] = {name: [] for name in _COLUMNS}
    for place, here in _groups(runs, _PLACE):
        searches = []
        if here[SURVIVAL].notna().any():
            dataset = datasets[place["dataset"]]
            searches = list(_searches(here, labels, dataset, settings or ScoreSettings(), seed))
        shared = {"shared": here["method"].nunique() == runs["method"].nunique()}
        parts = {
            "searches": searches,
            "ranks": (row | shared for row in _ranks(here, signs, searches)),
            "agreement": _between_methods(here, labels),
            "across_seeds": _between_seeds(here, labels),
        }
        for name, rows in parts.items():
            found[name] += [place | row for row in rows]
    comparable = _table("ranks", [row for row in found["ranks"] if row["shared"]])
    for score, ranks in _groups(comparable, ["score"]):
        # The views of a data set are not independent, so together they count once.
        table = ranks.pivot_table("rank", "dataset", "method", sort=False)
        means = mean_ranks(table).sort_values("mean_rank", kind="stable")
        found["mean_ranks"] += [score | {"method": name, **row} for name, row in means.iterrows()]
        if test := friedman(table):
            found["friedman"].append(score | asdict(test) | {"n_datasets": len(table)})
    tables = {name: _table(name, rows) for name, rows in found.items()}
    tables["mean_ranks"] = tables["mean_ranks"].astype({"n_datasets": int})
    return Leaderboard(**tables)


def _table(name: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_COLUMNS[name].split())


def _groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for values, rows in table.groupby(keys, sort=False, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), rows


def _searches(
    runs: pd.DataFrame, labels: LabelsOf, dataset: Dataset, settings: ScoreSettings, seed: int
) -> Iterator[dict[str, Any]]:
    assert dataset.survival is not None
    time, event = dataset.survival["time"], dataset.survival["event"]
    options = settings.survival_options(dataset)
    options["cache"] = {}  # seeds and methods often repeat a labeling
    for key, tries in _groups(runs, ["method", "seed"]):
        scored = tries[_ESTIMATE].dropna(subset=SURVIVAL).ffill(axis=1)
        row = key | {"n_labelings": len(tries), "n_failed": len(tries) - len(scored)}
        if len(scored):
            known = {index: (p, low, high) for index, p, low, high in scored.itertuples()}
            labelings = {index: labels(index) if index in known else None for index in tries.index}
            best = best_of_search(time, event, labelings, seed=seed, known=known, **options)
            low, high = best.interval
            row |= asdict(best) | {"params": tries["params"][best.best], "low": low, "high": high}
        yield row


def _ranks(
    runs: pd.DataFrame, signs: dict[str, int], searches: list[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    methods = runs["method"].unique()
    for score, sign in signs.items():
        if runs[score].isna().all():
            continue
        if score == SURVIVAL:
            by_seed = pd.DataFrame(searches).set_index("method")[["pvalue", "low", "high"]]
            table = by_seed.fillna(np.inf).groupby("method").median().reindex(methods)
            table = table.rename(columns={"pvalue": "value"}).replace(np.inf, np.nan)
            table["rank"] = interval_ranks(table["low"].to_numpy(), table["high"].to_numpy())
        else:
            by_params = (
                (sign * runs[score]).fillna(-np.inf).groupby([runs["method"], runs["params"]])
            )
            value = by_params.median().groupby("method").median().reindex(methods)
            table = (sign * value.replace(-np.inf, np.nan)).to_frame("value")
            loss = -sign * table["value"].to_numpy().round(12)
            table["rank"] = interval_ranks(loss, loss)
        for method, row in table.sort_values("rank", kind="stable").iterrows():
            own = runs[score][runs["method"] == method]
            counts = {"n_runs": len(own), "n_failed": int(own.isna().sum())}
            yield {"score": score, "method": method, **row, **counts}


def _between_methods(runs: pd.DataFrame, labels: LabelsOf) -> Iterator[dict[str, Any]]:
    runs = runs.loc[[row for row in runs.index if labels(row) is not None]]
    asked = [json.loads(params).get("k") for params in runs["params"]]
    ks = [
        k if isinstance(k, int) else pd.Series(labels(row)).nunique()
        for k, row in zip(asked, runs.index, strict=True)
    ]
    for key, alike in _groups(runs.assign(k=ks), ["k"]):
        methods = {
            name: list(rows.itertuples()) for name, rows in alike.groupby("method", sort=False)
        }
        for first, second in combinations(methods, 2):
            pairs = list(product(methods[first], methods[second]))
            # Like with like, where the two methods have seeds or parameters in common.
            pairs = [(a, b) for a, b in pairs if a.seed == b.seed] or pairs
            pairs = [(a, b) for a, b in pairs if a.params == b.params] or pairs
            medians = _median_agreement([(a.Index, b.Index) for a, b in pairs], labels)
            yield key | {"first": first, "second": second} | medians


def _between_seeds(runs: pd.DataFrame, labels: LabelsOf) -> Iterator[dict[str, Any]]:
    for key, seeds in _groups(runs, ["method", "params"]):
        rows = [row for row in seeds.index if labels(row) is not None]
        if len(rows) > 1:
            yield key | _median_agreement(list(combinations(rows, 2)), labels)


def _median_agreement(pairs: list[tuple[Any, Any]], labels: LabelsOf) -> dict[str, Any]:
    values = []
    for place in np.unique(np.linspace(0, len(pairs) - 1, _MOST_PAIRS).round().astype(int)):
        try:
            found = agreement(*map(labels, pairs[place]))
        except RefusalError:
            continue
        values.append((found.ari, found.nmi, found.table.to_numpy().max(axis=1).sum() / found.n))
    medians = np.median(values, axis=0) if values else [np.nan] * 3
    return dict(zip(("ari", "nmi", "intersection"), medians, strict=True), n_pairs=len(values))
