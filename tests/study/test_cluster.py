import threading
import time

import distributed
import psutil
import pytest

import omiparity as op
from tests.study.cohorts import scores_text, stored, write_study

METHODS = """
[[methods]]
name = "py:kmeans"
reference = "r:kmeans"
grid = { k = [2, 3, 4, 5] }
[[methods]]
name = "r:hclust"
grid = { k = [2, 3, 4, 5] }
"""


@pytest.mark.live_r
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(tmp_path, monkeypatch):
    study = write_study(tmp_path, METHODS, "seeds = [1, 2, 3, 4]")
    op.run(study, tmp_path / "local")
    pickled = []

    def counting(dataset):
        pickled.append(dataset.name)
        return vars(dataset)

    monkeypatch.setattr(op.Dataset, "__getstate__", counting, raising=False)
    out, stored_at_kill = tmp_path / "cluster", []
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        workers = dict(cluster.workers)

        def kill_one():
            deadline = time.monotonic() + 120
            while len(stored(out)) < 6 and time.monotonic() < deadline:
                time.sleep(0.01)
            psutil.Process(workers[0].pid).kill()
            stored_at_kill.append(len(stored(out)))

        killer = threading.Thread(target=kill_one)
        killer.start()
        results = op.run(study, out, scheduler=cluster.scheduler_address)
        killer.join()
        with distributed.Client(cluster, set_as_default=False) as client:
            log = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    assert 6 <= stored_at_kill[0] < 32
    assert set(results.parity["verdict"]) == {"identical"}
    assert scores_text(out) == scores_text(tmp_path / "local")
    # The data did not go with each of the 32 tasks, and never passed between workers.
    assert 1 <= len(pickled) <= 2  # Dask tries pickle, and then cloudpickle
    assert not any(log.values())
