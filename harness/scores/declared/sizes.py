"""How many clusters there are, and how small."""

from omiparity.scores.declaration import Run, Score, Scored


def _compute(run: Run) -> Scored:
    sizes = run.labels.value_counts().loc[lambda counts: counts > 0]
    return Scored({"n_clusters": len(sizes), "smallest_cluster": sizes.min()})


SCORE = Score(
    name="Clusters", columns=("n_clusters", "smallest_cluster"), compute=_compute, position=0
)
