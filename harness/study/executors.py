"""Runs tasks on this machine's cores or on a Dask cluster, and yields records as they end."""

import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from omiparity.core.compiled import n_threads
from omiparity.core.dataset import Dataset
from omiparity.core.errors import InputError, WorkerError
from omiparity.core.results import Record, Status
from omiparity.study.plan import Task
from omiparity.study.supervisor import Supervisor


def _in_cheap_order(tasks: Sequence[Task]) -> list[Task]:
    """A process starts anew for each user's method, and is sent each data set anew."""
    return sorted(tasks, key=lambda task: task.users_methods)


def run_here(
    tasks: Sequence[Task], datasets: Mapping[str, Dataset], workers: int | None
) -> Generator[Record, None, None]:
    timed = any(task.timed for task in tasks)
    workers = 1 if timed else min(workers or n_threads(), len(tasks))
    threads = None if timed else max(1, n_threads() // workers)
    supervisors = [Supervisor(threads) for _ in range(workers)]
    idle: SimpleQueue[Supervisor] = SimpleQueue()
    for supervisor in supervisors:
        idle.put(supervisor)

    def run(task: Task) -> Record:
        supervisor = idle.get()
        try:
            return supervisor.run(task, datasets[task.dataset])
        finally:
            idle.put(supervisor)

    pool = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([pool.submit(run, task) for task in _in_cheap_order(tasks)]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for supervisor in supervisors:
            supervisor.stop()


_on_this_thread = threading.local()


def _run_on_worker(task: Task, plugin: str) -> Record:
    import distributed

    worker: Any = distributed.get_worker()
    dataset = worker.plugins[plugin].datasets[task.dataset]
    if not hasattr(_on_this_thread, "supervisor"):
        _on_this_thread.supervisor = Supervisor(threads=1)
    record: Record = _on_this_thread.supervisor.run(task, dataset)
    return record


def run_on_cluster(
    tasks: Sequence[Task], datasets: Mapping[str, Dataset], address: str
) -> Generator[Record, None, None]:
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask: install omiparity's extra [dask].") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"No Dask scheduler answers at {address}: {error}") from None
    # A plugin reaches each worker once, also one that joins later. Data that tasks depend on
    # would be dropped from an idle worker, and sent again.
    carrier = type("Datasets", (dask.WorkerPlugin,), {})()
    carrier.datasets = {task.dataset: datasets[task.dataset] for task in tasks}
    plugin = f"omiparity-{client.id}"
    with client:
        client.register_plugin(carrier, name=plugin)
        try:
            yield from _gathered(dask, client, tasks, plugin)
        finally:
            with suppress(OSError):  # a worker that has died holds nothing
                client.unregister_worker_plugin(plugin)


def _gathered(dask: Any, client: Any, tasks: Sequence[Task], plugin: str) -> Iterator[Record]:
    running = {
        client.submit(partial(_run_on_worker, task, plugin), key=f"{plugin}-{task.key}"): task
        for task in _in_cheap_order(tasks)
    }
    for future in dask.as_completed(running, loop=client.loop):
        task = running.pop(future)
        try:
            record = future.result()
        except dask.KilledWorker as error:
            record = task.blank_record()
            record.status, record.message = Status.CRASHED, str(error)
        yield record
