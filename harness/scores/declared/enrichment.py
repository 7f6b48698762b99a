"""How many clinical variables differ between the clusters."""

from collections.abc import Iterator

from omiparity.scores.clinical import enrichment
from omiparity.scores.declaration import Column, Estimate, Run, Score, Scored, pvalue_estimate
from omiparity.scores.settings import ScoreSettings
from omiparity.scores.variables import outcome_columns

_OPTIONS = {"variables", "correction", "alpha", "n_resamples", "max_resamples"}
_CORRECTIONS = {"bonferroni": "Bonferroni", "bh": "Benjamini–Hochberg"}


def _compute(run: Run) -> Scored:
    clinical, survival = run.dataset.clinical, run.dataset.survival
    if clinical is None:
        return Scored()
    outcomes = [] if survival is None else outcome_columns(clinical, survival)
    options = run.settings.model_dump(include=_OPTIONS)
    table = enrichment(clinical, run.labels, seed=run.seed, outcomes=outcomes, **options)
    n_tested, cautions = int((table["skipped"] == "").sum()), table.attrs["warnings"]
    columns = {
        "n_enriched": table["enriched"].sum() if n_tested and not cautions else None,
        "n_tested": n_tested,
        "enriched": "; ".join(map(str, table.index[table["enriched"]])),
        "clinical_left_out": table.attrs["n_left_out"],
    }
    notes = cautions if n_tested else ("No variable could be tested.",)
    return Scored(columns, {"enrichment": table.reset_index()}, notes)


def _errors(found: Scored, settings: ScoreSettings) -> Iterator[Estimate]:
    for row in found.details.get("enrichment", ()):
        if row["pvalue"] is not None:
            # The adjusted value decides what is enriched, and shares the raw one's relative error.
            adjusted, factor = row["pvalue_adjusted"], row["pvalue_adjusted"] / row["pvalue"]
            low, high = (factor * row[f"pvalue_{end}"] for end in ("low", "high"))
            yield pvalue_estimate(f"enrichment of {row['variable']}", adjusted, low, high)


def _wording(settings: ScoreSettings) -> str:
    return (
        "Clinical variables were tested by permutation (Pearson's χ² for categories, "
        f"Kruskal–Wallis for numbers), with {_CORRECTIONS[settings.correction]} correction at "
        f"{settings.alpha:g}."
    )


SCORE = Score(
    name="Enrichment",
    columns=(
        Column("n_enriched", "Enriched variables", better="higher", form="g"),
        *("n_tested", "enriched", "clinical_left_out"),
    ),
    compute=_compute,
    wording=_wording,
    errors=_errors,
    position=20,
)
