"""Adachi's comparison by nearest-neighbour distances, taken here in all dimensions."""

import omiparity as op


def cluster(x, k):
    distances = op.fit("py:nndist", x).values["nndist"]
    return op.fit("py:hclust", distances, k=k, method="ward.D2").labels
