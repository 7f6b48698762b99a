"""Check Python ports against R, and benchmark omics clustering methods."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from omiparity import datasets as datasets
    from omiparity.adapters.estimators.as_estimator import as_estimator as as_estimator
    from omiparity.adapters.fitting import fit as fit
    from omiparity.adapters.r.code import Formula as Formula
    from omiparity.adapters.r.code import R as R
    from omiparity.adapters.r.wire import matrix as matrix
    from omiparity.core.dataset import Dataset as Dataset
    from omiparity.core.errors import InputError as InputError
    from omiparity.core.errors import RError as RError
    from omiparity.core.errors import RSetupError as RSetupError
    from omiparity.core.errors import RUnavailableError as RUnavailableError
    from omiparity.core.errors import WorkerError as WorkerError
    from omiparity.core.fit import Fit as Fit
    from omiparity.core.precomputed import Distances as Distances
    from omiparity.core.precomputed import Kernel as Kernel
    from omiparity.core.results import read_results as read_results
    from omiparity.core.stream import RStream as RStream
    from omiparity.datasets.ontology import read_annotations as read_annotations
    from omiparity.parity.call_r import call_r as call_r
    from omiparity.parity.check import check_port as check_port
    from omiparity.parity.compare import compare as compare
    from omiparity.parity.field_rules import close as close
    from omiparity.parity.field_rules import ignore as ignore
    from omiparity.parity.field_rules import known as known
    from omiparity.scores import adjusted_survival as adjusted_survival
    from omiparity.scores import agreement as agreement
    from omiparity.scores import best_of_search as best_of_search
    from omiparity.scores import cluster_survival as cluster_survival
    from omiparity.scores import cophenetic_correlation as cophenetic_correlation
    from omiparity.scores import enrichment as enrichment
    from omiparity.scores import logrank as logrank
    from omiparity.scores import silhouette as silhouette
    from omiparity.scores import stability as stability
    from omiparity.scores.concepts import concepts as concepts
    from omiparity.scores.concepts import shared_concepts as shared_concepts
    from omiparity.scores.cross_validation import cross_validate as cross_validate
    from omiparity.scores.ontology import coherence as coherence
    from omiparity.study.runner import run as run

# Imported on first use: numba, pandas and scipy would cost every command a second.
_EXPORTS = {
    "Dataset": "core.dataset",
    "Distances": "core.precomputed",
    "Fit": "core.fit",
    "Formula": "adapters.r.code",
    "InputError": "core.errors",
    "Kernel": "core.precomputed",
    "R": "adapters.r.code",
    "RError": "core.errors",
    "RSetupError": "core.errors",
    "RStream": "core.stream",
    "RUnavailableError": "core.errors",
    "WorkerError": "core.errors",
    "as_estimator": "adapters.estimators.as_estimator",
    "adjusted_survival": "scores",
    "agreement": "scores",
    "best_of_search": "scores",
    "cluster_survival": "scores",
    "check_port": "parity.check",
    "coherence": "scores.ontology",
    "concepts": "scores.concepts",
    "read_annotations": "datasets.ontology",
    "shared_concepts": "scores.concepts",
    "call_r": "parity.call_r",
    "close": "parity.field_rules",
    "compare": "parity.compare",
    "ignore": "parity.field_rules",
    "known": "parity.field_rules",
    "cophenetic_correlation": "scores",
    "cross_validate": "scores.cross_validation",
    "enrichment": "scores",
    "fit": "adapters.fitting",
    "logrank": "scores",
    "matrix": "adapters.r.wire",
    "silhouette": "scores",
    "read_results": "core.results",
    "run": "study.runner",
    "stability": "scores",
}


def __getattr__(name: str) -> object:
    if name == "datasets":
        return import_module(f"{__name__}.datasets")
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_EXPORTS, "datasets", "__version__"])
