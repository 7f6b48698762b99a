"""The tables that compare a study's methods."""

from collections.abc import Mapping
from typing import Any

from omiparity.core.dataset import Dataset
from omiparity.core.plain import plain
from omiparity.core.results import Results
from omiparity.scores.leaderboard import leaderboard
from omiparity.study.spec import Study


def compare_methods(
    results: Results, datasets: Mapping[str, Dataset], study: Study
) -> dict[str, list[dict[str, Any]]]:
    labels = dict(enumerate(record.labels_by_id() for record in results.records))
    board = leaderboard(results.scores, labels.get, datasets, study.scores, study.seeds[0])
    tables: dict[str, list[dict[str, Any]]] = plain(board)
    return tables
