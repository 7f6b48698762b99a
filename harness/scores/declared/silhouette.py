"""How well the data separate the clusters."""

from omiparity.scores.declaration import Column, Run, Score, Scored, rounding_only
from omiparity.scores.separation import silhouette


def _compute(run: Run) -> Scored:
    assert run.data is not None
    return Scored({"silhouette": silhouette(run.data(), run.labels).mean()})


SCORE = Score(
    name="Silhouette",
    columns=(Column("silhouette", "Silhouette", better="higher"),),
    compute=_compute,
    wording="Silhouette widths use Euclidean distances on the joined views for every method.",
    errors=rounding_only("silhouette"),
    applies=lambda run: run.is_clustering and run.data is not None,
    position=50,
)
