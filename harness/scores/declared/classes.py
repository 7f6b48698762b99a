"""How far the clusters agree with known classes."""

from omiparity.scores.agreements import agreement
from omiparity.scores.declaration import Column, Run, Score, Scored, rounding_only


def _compute(run: Run) -> Scored:
    if run.dataset.classes is None:
        return Scored()
    found = agreement(run.labels, run.dataset.classes)
    table = found.table
    counts = {"clusters": table.index, "classes": table.columns, "counts": table.to_numpy()}
    columns = {"ari": found.ari, "nmi": found.nmi, "classes_left_out": found.n_left_out}
    return Scored(columns, {"classes": counts})


SCORE = Score(
    name="Classes",
    columns=(
        Column("ari", "ARI with known classes", better="higher"),
        Column("nmi", "NMI with known classes", better="higher"),
        "classes_left_out",
    ),
    compute=_compute,
    wording="Agreement with known classes is the adjusted Rand index (ARI) and NMI.",
    errors=rounding_only("ari", "nmi"),
    position=30,
)
