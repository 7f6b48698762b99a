"""Growth above the warm process, ours beside R's."""

import tracemalloc

import numpy as np
import pytest

import omiparity as op
from omiparity.adapters.r.session import Call
from omiparity.adapters.registry import find_method
from tests.support import blobs

WORK = {
    "hclust": ((3000, 16), {"k": 5}),
    "kmeans": ((600, 5000), {"k": 5, "nstart": 10}),
    "nnet": ((600, 200), {"y": np.arange(600) % 2, "size": 5, "MaxNWts": 2000}),
    "isoMDS": ((600, 50), {}),
    "kpca": ((600, 5000), {"sigma": 1e-4, "dims": 5}),
    "prcomp": ((600, 5000), {}),
    "cmdscale": ((1500, 50), {}),
    "kkmeans": ((1500, 16), {"k": 2}),
    "skmeans": ((18_000, 16), {"k": 100, "method": "pclust"}),
    "Mclust": ((2155, 16), {"k": 24, "modelNames": "VVI"}),
    "som": ((18_000, 16), {"rlen": 10}),
    "dist": ((3000, 16), {}),
    "silhouette": ((3000, 16), {"y": np.arange(3000) % 5}),
    "pam": ((2155, 16), {"k": 24}),
    "nndist": ((100_000, 2), {}),
    "corDist": ((1500, 100), {}),
    "pdfCluster": ((1000, 3), {}),
}
PAM = pytest.param("pam", marks=pytest.mark.xfail(reason="it prices all k × n swaps at once"))


@pytest.mark.live_r
@pytest.mark.parametrize("name", [PAM if name == "pam" else name for name in WORK])
def test_memory_grows_no_more_than_rs(name, capsys):
    reference = find_method(f"r:{name}")
    if reason := reference.unavailable():
        pytest.skip(reason)
    shape, params = WORK[name]
    x = blobs(*shape, params.get("k", 3), spread=1.0)
    op.fit(f"py:{name}", x, seed=1, **params)
    tracemalloc.start()
    try:
        op.fit(f"py:{name}", x, seed=1, **params)
        ours = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    reference.session().close()  # a heap that earlier work has grown hides R's need
    reference.session().call(Call(function="base::invisible", packages=reference.needs))
    theirs = op.fit(reference, x, seed=1, **params).peak_bytes
    with capsys.disabled():
        print(f"\n{name}, {shape}: {ours / 1e6:.1f} MB, {ours / theirs:.2f} of R's")
    assert ours <= theirs
