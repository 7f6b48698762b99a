"""Labels that were made elsewhere, as a method of a study."""

from pathlib import Path
from typing import Any

import pandas as pd

from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError
from omiparity.core.files import file_sha256
from omiparity.datasets import ReadError, match_identifiers, read_clusters
from omiparity.datasets.identifiers import patient_of
from omiparity.study.study_file import MethodSpec


def outside_labels(method: MethodSpec, dataset: Dataset, folder: Path) -> "pd.Series[Any] | None":
    """The labels of the data set's samples, spelled as it spells them."""
    if method.labels is None:
        return None
    path = method.labels if isinstance(method.labels, str) else method.labels.get(dataset.name)
    if path is None:
        raise InputError(f"{method.name} has no labels file for {dataset.name}.")
    file = folder / Path(path).expanduser()
    samples = dict.fromkeys(name for view in dataset.views.values() for name in view.index)
    reading = {"column": method.column} if method.column else {}
    if any(patient_of(str(name)) != str(name) for name in samples):  # TCGA samples, not patients
        reading["tissue"] = "all"
    labels = read_clusters(file, **reading)
    ours = pd.Series(list(samples), index=list(samples))
    try:
        matched, notes = match_identifiers({dataset.name: ours, path: labels}, tissue="all")
    except ReadError as error:  # whose answers are settings, and a file of labels takes none
        raise InputError(f"{error.questions[0].text} Spell them as the data set does.") from None
    labelled: pd.Series[Any] = matched[path]
    spelled = labelled.set_axis(matched[dataset.name][labelled.index].tolist())
    spelled.attrs = {
        "notes": (*labels.attrs["notes"], *notes),
        "sources": {path: file_sha256(file)},
    }
    return spelled
