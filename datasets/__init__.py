"""Read, align, preprocess, generate and bundle data."""

from omiparity.datasets.building import build, load
from omiparity.datasets.generators import generate
from omiparity.datasets.matching import match_identifiers
from omiparity.datasets.preprocessing import preprocess
from omiparity.datasets.readers import read_clinical, read_labels, read_matrix, read_survival
from omiparity.datasets.spec import DatasetSpec

__all__ = [
    "DatasetSpec",
    "build",
    "generate",
    "load",
    "match_identifiers",
    "preprocess",
    "read_clinical",
    "read_labels",
    "read_matrix",
    "read_survival",
]
