"""How far the clusters agree with known classes."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from omiparity.core.arrays import Floats, Ints
from omiparity.scores.agreements import adjusted_rand, agreement, normalised_information
from omiparity.scores.bootstrap import bootstrapped, contingency_tables
from omiparity.scores.declaration import Clusterings, Column, Run, Score, Scored, rounding_only


def _compute(run: Run) -> Scored:
    if run.dataset.classes is None:
        return Scored()
    found = agreement(run.labels, run.dataset.classes)
    table = found.table
    counts = {"clusters": table.index, "classes": table.columns, "counts": table.to_numpy()}
    columns = {"ari": found.ari, "nmi": found.nmi, "classes_left_out": found.n_left_out}
    return Scored(columns, {"classes": counts})


def _resampled(measure: Callable[[Ints], float], given: Clusterings) -> Floats:
    assert given.dataset.classes is not None
    known = given.dataset.classes.reindex(given.codes.index).dropna()
    classes, names = pd.factorize(known)

    def statistics(rows: Ints) -> list[Floats]:
        found = []
        for codes in given.codes.loc[known.index].to_numpy().T:
            tables = contingency_tables(codes[rows], classes[rows], (codes.max() + 1, len(names)))
            found.append(np.array([measure(table) for table in tables.astype(np.int64)]))
        return found

    return bootstrapped(statistics, [0, len(known)], given.seed)


SCORE = Score(
    name="Classes",
    columns=(
        Column(
            "ari",
            "ARI with known classes",
            better="higher",
            resampled=partial(_resampled, adjusted_rand),
        ),
        Column(
            "nmi",
            "NMI with known classes",
            better="higher",
            resampled=partial(_resampled, normalised_information),
        ),
        "classes_left_out",
    ),
    compute=_compute,
    wording="Agreement with known classes is the adjusted Rand index (ARI) and NMI.",
    errors=rounding_only("ari", "nmi"),
    position=30,
)
