from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from omiparity.adapters.numerics.blas import _libraries, single_threaded


def test_the_limit_is_lifted_when_another_thread_leaves_last():
    libraries = _libraries()

    def counts():
        return {one["num_threads"] for one in libraries.info()}

    # A limit that is still open would keep the other threads from setting theirs.
    with ThreadPoolExecutor(1) as setter:
        limit = setter.submit(libraries.limit, limits=2).result()
    try:
        before, stays = counts(), (ExitStack(), ExitStack())
        with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            for thread, stay in zip((first, second), stays, strict=True):
                thread.submit(stay.enter_context, single_threaded()).result()
            during = first.submit(counts).result()
            for thread, stay in zip((first, second), stays, strict=True):
                thread.submit(stay.close).result()
        assert during <= {1}
        assert counts() == before
    finally:
        with limit:  # leaving it restores the first counts
            pass
