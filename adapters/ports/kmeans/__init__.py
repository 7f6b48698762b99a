"""R's ``kmeans``: the same starts for a seed, the same moves, the same bits."""

from omiparity.adapters.ports.kmeans.starts import ALGORITHMS, kmeans

__all__ = ["ALGORITHMS", "kmeans"]
