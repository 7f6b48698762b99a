"""Whether the clusters follow sex, site, batch or the length of follow-up."""

from omiparity.scores.declaration import Run, Score, Scored
from omiparity.scores.nuisance import audit


def _compute(run: Run) -> Scored:
    table = audit(run.labels, run.dataset, run.settings.nuisance, run.settings.alpha, run.seed)
    if table.empty:
        return Scored()
    followed = "; ".join(table["variable"][table["followed"]])
    return Scored({"nuisance": followed}, {"audit": table})


SCORE = Score(name="Nuisance", columns=("nuisance",), compute=_compute, position=25)
