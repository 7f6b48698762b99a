"""Read, align, preprocess, generate and bundle data."""

from omiparity.datasets.building import build, load
from omiparity.datasets.cohorts.download import fetch
from omiparity.datasets.declaration import DatasetSpec
from omiparity.datasets.errors import ReadError
from omiparity.datasets.generators import generate
from omiparity.datasets.matching import match_identifiers
from omiparity.datasets.preprocessing import preprocess
from omiparity.datasets.proposals import propose_preparation
from omiparity.datasets.readers import (
    read_clinical,
    read_clusters,
    read_labels,
    read_matrix,
    read_survival,
)
from omiparity.datasets.view_files import read_dataset, read_files, read_views

__all__ = [
    "DatasetSpec",
    "ReadError",
    "build",
    "fetch",
    "generate",
    "load",
    "match_identifiers",
    "preprocess",
    "propose_preparation",
    "read_clinical",
    "read_clusters",
    "read_dataset",
    "read_files",
    "read_labels",
    "read_matrix",
    "read_survival",
    "read_views",
]
