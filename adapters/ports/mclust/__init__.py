"""Gaussian mixtures, fitted and chosen as ``mclust::Mclust`` does."""

from omiparity.adapters.ports.mclust.covariances import MODELS
from omiparity.adapters.ports.mclust.selection import mclust

__all__ = ["MODELS", "mclust"]
