"""How many clusters there are, how small, and how many samples are in none."""

from omiparity.scores.declaration import Run, Score, Scored


def _compute(run: Run) -> Scored:
    sizes = run.labels.value_counts().loc[lambda counts: counts > 0]
    coverage = len(run.labels) / (len(run.labels) + run.n_unassigned)
    return Scored({"n_clusters": len(sizes), "smallest_cluster": sizes.min(), "coverage": coverage})


SCORE = Score(
    name="Clusters",
    columns=("n_clusters", "smallest_cluster", "coverage"),
    compute=_compute,
    position=0,
)
