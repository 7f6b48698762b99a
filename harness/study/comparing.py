"""The tables that compare a study's methods."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError
from omiparity.core.fit import Fit
from omiparity.core.plain import plain
from omiparity.core.results import OWN_K, Record, Results, settings_text
from omiparity.scores import cophenetic_correlation
from omiparity.scores.leaderboard import leaderboard
from omiparity.scores.settings import ScoreSettings
from omiparity.scores.summary import described_columns
from omiparity.study.markers import describe_markers

# Every pair of trees costs the square of their leaves.
_MOST_TREES, _MOST_LEAVES = 12, 2000


def compare_methods(
    results: Results, datasets: Mapping[str, Dataset], settings: ScoreSettings, seed: int
) -> dict[str, list[dict[str, Any]]]:
    board = leaderboard(results.records, Record.assigned_labels, datasets, settings, seed)
    tables: dict[str, list[dict[str, Any]]] = plain(board)
    columns = list(described_columns(results.scores, settings))
    markers = plain(list(_markers(results, tables["clusterings"], datasets)))
    return tables | {"columns": columns, "trees": list(_between_trees(results)), "markers": markers}


def _markers(
    results: Results, clusterings: list[dict[str, Any]], datasets: Mapping[str, Dataset]
) -> Iterator[dict[str, Any]]:
    """Of each method's clustering at its own k."""
    for row in (one["row"] for one in clusterings if one["track"] == OWN_K):
        record = results.records[row - 1]
        if record.labels is None or "n_clusters" not in record.scores:
            continue
        labels = record.assigned_labels()
        assert labels is not None
        if found := describe_markers(record, labels, datasets[record.dataset]):
            yield {"row": row} | found


def _between_trees(results: Results) -> Iterator[dict[str, Any]]:
    trees: dict[tuple[str, str], dict[str, Fit]] = defaultdict(dict)
    for one in results.records:
        uncut = {name: value for name, value in one.params.items() if name not in ("k", "h")}
        name, here = f"{one.method} {settings_text(uncut)}".strip(), trees[one.dataset, one.view]
        if one.merge and len(one.merge) < _MOST_LEAVES and name not in here:
            values = {"merge": np.array(one.merge), "height": np.array(one.height)}
            here[name] = Fit(values=values, ids=tuple(one.ids or ()))
    for (dataset, view), here in trees.items():
        for first, second in combinations(list(here)[:_MOST_TREES], 2):
            with suppress(InputError):  # a tree of one height has no correlation
                value = cophenetic_correlation(here[first], here[second])
                pair = {"first": first, "second": second, "cophenetic": value}
                yield {"dataset": dataset, "view": view} | pair
