"""Every score of one labeling, as a row of ``scores.csv`` and the details behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, model_validator

from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, unknown_name
from omiparity.core.fit import Fit
from omiparity.core.plain import plain
from omiparity.core.settings import OneOrMore, Settings
from omiparity.datasets.errors import naming
from omiparity.datasets.ontology import Annotations, read_annotations
from omiparity.scores.agreements import agreement
from omiparity.scores.clinical import enrichment
from omiparity.scores.concepts import MAX_CANDIDATES, concepts
from omiparity.scores.curves import cluster_survival, kaplan_meier
from omiparity.scores.ontology import MIN_MATCHED, N_RESAMPLES, coherence
from omiparity.scores.resampling import MAX_RESAMPLES
from omiparity.scores.separation import silhouette
from omiparity.scores.stability import N_SUBSAMPLES, stability
from omiparity.scores.survival import logrank
from omiparity.scores.variables import outcome_columns, without_missing

LABEL_COLUMNS = (
    *("n_clusters", "smallest_cluster"),
    *("logrank_pvalue", "logrank_low", "logrank_high", "logrank_estimator", "logrank_resamples"),
    *("logrank_statistic", "logrank_df", "logrank_asymptotic", "logrank_n", "logrank_left_out"),
    *("n_enriched", "n_tested", "enriched", "clinical_left_out"),
    *("ari", "nmi", "classes_left_out"),
)
ONTOLOGY_COLUMNS = ("go_coherence", "go_z", "go_pvalue", "go_enriched", "go_matched")
STABILITY_COLUMNS = ("stability", "stability_ari", "stability_pac", "stability_failed")
_LARGEST_CONSENSUS = 2000  # rows, beyond which PAC would cost more than the refits
_DRAWN_CONSENSUS = 40  # rows that a report draws
_LISTED_CONCEPTS = 3  # for each cluster

_Scored = tuple[dict[str, Any], dict[str, Any]]


class ScoreSettings(Settings):
    """The ``[scores]`` table of a study file.

    Attributes
    ----------
    n_resamples, max_resamples, tail, horizon, conditional, rho
        As in :func:`logrank`. The first two also apply to :func:`enrichment`.
    strata : str or None
        The clinical variable that stratifies the log-rank test.
    cox : bool
        Whether to add each cluster's median survival and hazard ratio, which take longer.
    correction, alpha, variables
        As in :func:`enrichment`.
    n_subsamples, fraction, over
        As in :func:`stability`. With 0 subsamples, stability is not scored.
    ontology, annotations, exclude_evidence
        As in :func:`read_annotations`. With these files, the rows are scored as genes.
    go_resamples, min_matched
        The `n_resamples` and `min_matched` of :func:`coherence`, which also takes `alpha`.
    max_candidates, concept_resamples
        As in :func:`concepts`. With 0 candidates, concepts are not sought.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    n_resamples: int | None = Field(default=None, ge=1, strict=True)
    max_resamples: int = Field(default=MAX_RESAMPLES, ge=1, strict=True)
    tail: bool = True
    horizon: float | None = Field(default=None, gt=0)
    conditional: bool = False
    rho: float = 0.0
    strata: str | None = None
    cox: bool = False
    correction: Literal["bonferroni", "bh"] = "bonferroni"
    alpha: float = Field(default=0.05, ge=1e-6, lt=1)
    variables: OneOrMore[str] | None = None
    n_subsamples: int = Field(default=N_SUBSAMPLES, ge=0, strict=True)
    fraction: float = Field(default=0.8, gt=0, lt=1)
    over: Literal["samples", "features", "seeds"] = "samples"
    ontology: str | None = None
    annotations: str | None = None
    exclude_evidence: OneOrMore[str] = ()
    go_resamples: int = Field(default=N_RESAMPLES, ge=2, le=100_000, strict=True)
    min_matched: float = Field(default=MIN_MATCHED, ge=0, le=1)
    max_candidates: int = Field(default=MAX_CANDIDATES, ge=0, le=1_000_000, strict=True)
    concept_resamples: int = Field(default=0, ge=0, strict=True)

    @model_validator(mode="after")
    def _has_both_files(self) -> Self:
        if (self.ontology is None) != (self.annotations is None):
            raise InputError("Give both ontology (OBO) and annotations (GAF or GMT), or neither.")
        return self

    @property
    def files(self) -> dict[str, Path]:
        """The files that scores depend on, by their settings."""
        named = {"ontology": self.ontology, "annotations": self.annotations}
        return {key: Path(name).expanduser() for key, name in named.items() if name is not None}

    def within(self, folder: Path) -> Self:
        """The same settings, with relative paths starting from `folder`."""
        return self.model_copy(update={key: str(folder / one) for key, one in self.files.items()})

    def read_annotations(self) -> Annotations:
        paths = tuple(path.absolute() for path in self.files.values())
        changed = tuple(path.exists() and path.stat().st_ctime_ns for path in paths)
        return _annotations(paths, changed, self.exclude_evidence)

    def check(self, dataset: Dataset) -> Self:
        """Refuse names that `dataset` lacks, so that a study stops before it starts."""
        if dataset.survival is not None:
            self.survival_options(dataset)
        if dataset.clinical is not None:
            for name in self.variables or ():
                _variable(dataset, name)
        if self.files:
            annotations = self.read_annotations()
            for name, view in dataset.views.items():
                with naming(f"{dataset.name}, view {name!r}"):
                    annotations.find(view.index, self.min_matched)
        return self

    def survival_options(self, dataset: Dataset) -> dict[str, Any]:
        """The keywords of :func:`logrank`, but for the seed."""
        names = {"n_resamples", "max_resamples", "tail", "horizon", "conditional", "rho"}
        options = self.model_dump(include=names)
        strata = None if self.strata is None else without_missing(_variable(dataset, self.strata))
        return options | {"strata": strata}


@lru_cache(maxsize=1)
def _annotations(
    paths: tuple[Path, ...], changed: object, excluded: tuple[str, ...]
) -> Annotations:
    return read_annotations(*paths, exclude_evidence=excluded)


@dataclass(frozen=True)
class LabelScores:
    """Scores as plain values.

    Attributes
    ----------
    columns : dict
        The same keys under the same settings. A score that could not be computed is None, and the
        column ``notes`` says why.
    details : dict
        What a report draws, ready for JSON.
    """

    columns: dict[str, Any]
    details: dict[str, Any]

    def __or__(self, other: "LabelScores") -> "LabelScores":
        notes = " ".join(filter(None, (self.columns["notes"], other.columns["notes"])))
        columns = {name: value for name, value in self.columns.items() if name != "notes"}
        return LabelScores(columns | other.columns | {"notes": notes}, self.details | other.details)


def score_labels(
    labels: "pd.Series[Any]",
    dataset: Dataset,
    settings: ScoreSettings,
    seed: int,
    *,
    note_absent: bool = True,
) -> LabelScores:
    """Score `labels`, indexed by identifier, against all that `dataset` knows of its samples.

    ``details`` has ``logrank``, ``curves``, ``enrichment`` and ``classes``, where they exist.
    With `note_absent`, the notes say if there is no survival or clinical table.
    """
    sizes = labels.value_counts().loc[lambda counts: counts > 0]
    shape = {"n_clusters": len(sizes), "smallest_cluster": sizes.min()}
    parts: dict[str, Callable[[], _Scored]] = {"Clusters": lambda: (shape, {})}
    if dataset.survival is not None:
        parts["Log-rank"] = lambda: _survival(labels, dataset, settings, seed)
    if dataset.clinical is not None:
        parts["Enrichment"] = lambda: _clinical(labels, dataset, settings, seed)
    if dataset.classes is not None:
        parts["Classes"] = lambda: _classes(labels, dataset)
    if settings.files:
        parts["Gene Ontology"] = lambda: _functions(labels, settings, seed)
        return _gathered(LABEL_COLUMNS + ONTOLOGY_COLUMNS, parts, [])
    tables = {"survival": dataset.survival, "clinical": dataset.clinical}
    absent = " or ".join(name for name, table in tables.items() if table is None and note_absent)
    return _gathered(LABEL_COLUMNS, parts, [f"There is no {absent} data."] if absent else [])


def score_stability(
    method: Any,
    x: Any,
    fit: Fit | None,
    params: dict[str, Any],
    settings: ScoreSettings,
    seed: int,
    time_limit: float | None = None,
) -> LabelScores:
    """The stability columns of ``fit(method, x, **params)``. Join them to others with ``|``."""

    def part() -> _Scored:
        options = settings.model_dump(include={"over", "n_subsamples", "fraction"})
        found = stability(
            method, x, seed=seed, fit=fit, time_limit=time_limit, params=params, **options
        )
        has_pac = found.refits.shape[1] <= _LARGEST_CONSENSUS
        no_pac = [] if has_pac else [f"PAC is left out above {_LARGEST_CONSENSUS:,} rows."]
        columns = {
            "stability": found.mean,
            "stability_ari": found.ari,
            "stability_pac": found.pac if has_pac else None,
            "stability_failed": found.n_failed,
            "notes": [*found.warnings[:1], *no_pac],
        }
        details: dict[str, Any] = {"jaccard": found.jaccard.rename("jaccard").reset_index()}
        if fit is not None and fit.labels is not None:
            by_cluster = np.argsort(fit.labels, kind="stable")
            places = np.linspace(0, len(by_cluster) - 1, min(len(by_cluster), _DRAWN_CONSENSUS))
            shares = found.consensus_among(by_cluster[places.round().astype(np.int64)])
            details["consensus"] = pd.DataFrame(100 * shares).round().astype("Int64").to_numpy()
        return columns, details

    return _gathered(STABILITY_COLUMNS, {"Stability": part} if settings.n_subsamples else {}, [])


def score_silhouette(x: Any, labels: Any) -> LabelScores:
    """The column ``silhouette``. Pass a view's ``Distances`` to compute them only once."""

    def part() -> _Scored:
        return {"silhouette": silhouette(x, labels).mean()}, {}

    return _gathered(("silhouette",), {"Silhouette": part}, [])


def _gathered(
    names: tuple[str, ...], parts: dict[str, Callable[[], _Scored]], notes: list[str]
) -> LabelScores:
    columns: dict[str, Any] = dict.fromkeys(names)
    details: dict[str, Any] = {}
    for name, part in parts.items():
        try:
            found, more = part()
        except InputError as reason:
            found, more = {"notes": [reason]}, {}
        notes += [f"{name}: {note}" for note in found.pop("notes", ())]
        columns |= found
        details |= more
    return LabelScores(plain(columns | {"notes": " ".join(notes)}), plain(details))


def _survival(labels: Any, dataset: Dataset, settings: ScoreSettings, seed: int) -> _Scored:
    assert dataset.survival is not None
    time, event = dataset.survival["time"], dataset.survival["event"]
    options = settings.survival_options(dataset)
    test = logrank(time, event, labels, seed=seed, **options)
    columns = {
        "logrank_pvalue": test.pvalue,
        "logrank_low": test.interval[0],
        "logrank_high": test.interval[1],
        "logrank_estimator": test.estimator,
        "logrank_resamples": test.n_resamples,
        "logrank_statistic": test.statistic,
        "logrank_df": test.df,
        "logrank_asymptotic": test.pvalue_asymptotic,
        "logrank_n": test.n,
        "logrank_left_out": test.n_left_out,
        "notes": test.warnings,
    }
    curves = kaplan_meier(time, event, labels, strata=options["strata"], horizon=settings.horizon)
    details = {"logrank": test, "curves": curves}
    if settings.cox:
        patients = {"strata": options["strata"], "horizon": settings.horizon}
        details["cox"] = cluster_survival(time, event, labels, **patients).reset_index()
    return columns, details


def _clinical(labels: Any, dataset: Dataset, settings: ScoreSettings, seed: int) -> _Scored:
    names = {"variables", "correction", "alpha", "n_resamples", "max_resamples"}
    clinical, survival = dataset.clinical, dataset.survival
    assert clinical is not None
    outcomes = [] if survival is None else outcome_columns(clinical, survival)
    options = settings.model_dump(include=names)
    table = enrichment(clinical, labels, seed=seed, outcomes=outcomes, **options)
    n_tested, cautions = int((table["skipped"] == "").sum()), table.attrs["warnings"]
    columns = {
        "n_enriched": table["enriched"].sum() if n_tested and not cautions else None,
        "n_tested": n_tested,
        "enriched": "; ".join(map(str, table.index[table["enriched"]])),
        "clinical_left_out": table.attrs["n_left_out"],
        "notes": cautions if n_tested else ("No variable could be tested.",),
    }
    return columns, {"enrichment": table.reset_index()}


def _functions(labels: Any, settings: ScoreSettings, seed: int) -> _Scored:
    annotations = settings.read_annotations()
    shared: dict[str, Any] = {"seed": seed, "min_matched": settings.min_matched}
    found = coherence(
        labels, annotations, n_resamples=settings.go_resamples, alpha=settings.alpha, **shared
    )
    values = found.score, found.z, found.pvalue, found.clusters["enriched"].sum(), found.matched
    details, notes = {"functions": found.clusters.reset_index()}, found.notes
    if most := settings.max_candidates:
        table = concepts(
            labels,
            annotations,
            max_candidates=most,
            n_resamples=settings.concept_resamples,
            **shared,
        )
        listed = table.groupby("cluster").head(_LISTED_CONCEPTS)
        details["concepts"] = listed.drop(columns="genes")
        notes = (*table.attrs["notes"], f"{len(listed):,} of {len(table):,} concepts are listed.")
    return dict(zip(ONTOLOGY_COLUMNS, values, strict=True)) | {"notes": notes}, details


def _classes(labels: Any, dataset: Dataset) -> _Scored:
    found = agreement(labels, dataset.classes)
    table = found.table
    counts = {"clusters": table.index, "classes": table.columns, "counts": table.to_numpy()}
    columns = {"ari": found.ari, "nmi": found.nmi, "classes_left_out": found.n_left_out}
    return columns, {"classes": counts}


def _variable(dataset: Dataset, name: str) -> "pd.Series[Any]":
    clinical = pd.DataFrame() if dataset.clinical is None else dataset.clinical
    if name not in clinical:
        raise unknown_name(f"clinical variable of {dataset.name}:", name, map(str, clinical))
    return clinical[name]
