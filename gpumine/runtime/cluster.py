"""Dask workers as a place to run tasks. Dask runs a task again if its worker dies."""

import contextlib
import pickle
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

import gpumine
from gpumine.errors import DeviceError
from gpumine.runtime import probe
from gpumine.runtime.scheduler import Outcome
from gpumine.runtime.work import Work, run_on_gpu, size_of

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 15  # how long to wait for a worker to join, or to be restarted
GPU_RESULT_BYTES = 1 << 28  # a task that finds more is left to the CPU, which can stop part-way


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise DeviceError("--scheduler needs Dask; install gpumine with the cluster extra") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, AssertionError) as error:
        raise DeviceError(f"can't reach a Dask scheduler at {address}: {str(error).splitlines()[0]}") from None
    with client:
        yield client


class _Shipment:
    """Some work as bytes. Dask sends it to each worker once, which prepares it on first use."""

    def __init__(self, name: str, packed: bytes, version: str) -> None:
        self._name, self._packed, self.version = name, packed, version
        self._work: Work | None = None
        self.gpu_refused = False
        self.preparing, self.on_gpu = threading.Lock(), threading.Lock()

    def __reduce__(self) -> Any:
        return _received, (self._name, self._packed, self.version)

    @property
    def work(self) -> Work:
        with self.preparing:
            if self._work is None:
                self._work = pickle.loads(self._packed)
            return self._work


_held: WeakValueDictionary[str, _Shipment] = WeakValueDictionary()


def _received(name: str, packed: bytes, version: str) -> _Shipment:
    """Give the shipment that this process still holds, which may be prepared, or else a new one."""
    return _held.setdefault(name, _Shipment(name, packed, version))


def _hold(shipment: _Shipment) -> _Shipment:
    return shipment


def _run(device: str, task: object, query: Any, seconds: float, split: bool, shipment: _Shipment) -> Outcome:
    """Run a task on a worker. The outcome's result is a list of results."""
    if shipment.version != gpumine.__version__:  # it joined after the others were checked
        raise _mismatch("a worker", gpumine.__version__, shipment.version)
    work = shipment.work
    if outcome := _on_gpu(device, shipment, task, query, split):
        return outcome
    with shipment.preparing:
        job = work.on_cpu
    outcome = job.run(task, query, seconds, split)
    return outcome._replace(result=[outcome.result])


def _on_gpu(device: str, shipment: _Shipment, task: object, query: object, split: bool) -> Outcome | None:
    """Give None if the CPU has to run the task. With `auto` it does so where the GPU is absent, small or faulty."""
    work = shipment.work
    if device == "cpu" or (device == "auto" and (work.unsuited_to_gpu or shipment.gpu_refused)):
        return None
    try:
        gpu = probe.find_device()
        if split and len(halves := work.halves(task)) > 1:
            return Outcome([], halves, 0.0)
        with shipment.on_gpu:
            return _gathered(run_on_gpu(work, gpu, task, lambda: query))
    except (DeviceError, MemoryError):
        if device == "cuda":
            raise
        shipment.gpu_refused = True
        return None


def _gathered(outcomes: Iterator[Outcome]) -> Outcome | None:
    """Make one outcome of a GPU's, unless it has none or they are too large. A cancelled task stops early."""
    results, share, size = [], 0.0, 0
    for outcome in outcomes:
        results.append(outcome.result)
        share, size = share + outcome.share, size + size_of(outcome.result)
        if size > GPU_RESULT_BYTES:
            return None
        if _is_cancelled():
            raise CancelledError
    return Outcome(results, [], share) if results else None


def _is_cancelled() -> bool:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _fetch(future: Any, fetched: SimpleQueue[Outcome | BaseException]) -> None:
    try:
        fetched.put(future.result())
    except BaseException as error:
        fetched.put(error)


def _mismatch(who: str, theirs: str | None, ours: str) -> DeviceError:
    has = f"gpumine {theirs}" if theirs else "no gpumine"
    return DeviceError(f"{who} has {has}, and this is {ours}; install the same version everywhere")


class Cluster:
    slices = (0.005, 0.5)

    def __init__(self, client: Any, work: Work, device: str) -> None:
        self._client, self._device = client, device
        self._running: dict[Any, str] = {}  # each future's worker
        with _cluster_faults():
            self._threads = self._wait_for_workers()
            self._check_versions()
            with warnings.catch_warnings():  # it is in the graph on purpose, so that no death can lose it
                warnings.filterwarnings("ignore", "Sending large graph")
                packed = pickle.dumps(work)
                self.shipment = client.submit(_received, uuid4().hex, packed, gpumine.__version__, pure=False)
            # Dask drops a copy that no task is waiting for, but never a result's only one.
            self._holds = [client.submit(_hold, self.shipment, workers=[each], pure=False) for each in self._threads]
        self.description = f"{len(self._threads)} Dask workers with {self.count} threads in all, device {device}"

    @property
    def count(self) -> int:
        return sum(self._threads.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in [*self._running, *self._holds, self.shipment]:
            future.release()

    def submit(self, shipment: object, task: object, query: object, seconds: float, split: bool) -> Any:
        # Dask would favour the worker that has the shipment first, so the least busy one is named.
        busy = Counter(self._running.values())
        worker = min(self._threads, key=lambda address: busy[address] / self._threads[address])
        run = partial(_run, self._device, task, query, seconds, split)  # which Dask won't search for futures
        with _cluster_faults():
            future = self._client.submit(
                run, shipment, key=f"gpumine-{uuid4().hex}", workers=[worker], allow_other_workers=True
            )
        self._running[future] = worker
        return future

    def take(self, finished: SimpleQueue[Any]) -> Outcome:
        with _cluster_faults():
            future = self._next_of(finished)
            # A timeout would cancel the transfer, so a thread waits for it, however slow the link is.
            fetched = SimpleQueue[Outcome | BaseException]()
            threading.Thread(target=_fetch, args=(future, fetched), daemon=True).start()
            outcome = self._next_of(fetched)
            if isinstance(outcome, BaseException):
                raise outcome
        del self._running[future]
        future.release()
        return outcome

    def _next_of[T](self, queue: SimpleQueue[T]) -> T:
        """Wait for as long as there are workers."""
        while True:
            try:
                return queue.get(timeout=1)
            except Empty:
                self._threads = self._wait_for_workers()

    def _wait_for_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + WORKERLESS_SECONDS
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"the scheduler has had no workers for {WORKERLESS_SECONDS} s; start some with `dask worker`"
                )
            time.sleep(0.1)
        return dict(threads)

    def _check_versions(self) -> None:
        def version() -> str | None:  # nested, so that it travels as code to where gpumine may be missing
            import importlib.util

            return importlib.import_module("gpumine").__version__ if importlib.util.find_spec("gpumine") else None

        workers = self._client.run(version, on_error="ignore")
        found = {f"the worker at {address}": theirs for address, theirs in workers.items()}
        for who, theirs in (found | {"the scheduler": self._client.run_on_scheduler(version)}).items():
            if theirs != gpumine.__version__:
                raise _mismatch(who, theirs, gpumine.__version__)


@contextlib.contextmanager
def _cluster_faults() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker:
        raise DeviceError("one task has killed several workers, which may be short of memory; see their logs") from None
    except (OSError, CancelledError) as error:
        raise DeviceError(f"lost the Dask scheduler: {(str(error) or type(error).__name__).splitlines()[0]}") from None
