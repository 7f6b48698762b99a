"""The score columns that a report shows, as the results describe them."""

from dataclasses import dataclass

import pandas as pd

from omiparity.core.results import Results
from omiparity.reports.table import Numbers


@dataclass(frozen=True)
class ScoreColumn:
    """A column of ``scores.csv``, with its number format and its sentences for a paper."""

    column: str
    title: str
    form: str = ".3f"
    better: str | None = "higher"
    low: str | None = None
    wording: str = ""

    def numbers(self, rows: pd.DataFrame) -> Numbers:
        limits = rows[self.low] == 0 if self.low in rows else None
        return Numbers(rows.get(self.column), self.form, limits)


# Results of 0.2.0 do not describe their columns. These are all that it showed.
_UNDESCRIBED = (
    ScoreColumn("logrank_pvalue", "Survival p", "p", "lower", "logrank_low"),
    ScoreColumn("n_enriched", "Enriched variables", "g"),
    ScoreColumn("ari", "ARI with known classes"),
    ScoreColumn("nmi", "NMI with known classes"),
    ScoreColumn("go_coherence", "Functional coherence", ".4f"),
    ScoreColumn("silhouette", "Silhouette"),
    ScoreColumn("stability", "Stability"),
    ScoreColumn("cv_accuracy", "Cross-validated accuracy", better=None),
)


def score_columns(results: Results) -> dict[str, ScoreColumn]:
    if "columns" in results.comparison:
        return {row["column"]: ScoreColumn(**row) for row in results.comparison["columns"]}
    return {one.column: one for one in _UNDESCRIBED if one.column in results.scores}
