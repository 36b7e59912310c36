"""Where a job runs: on threads, on a GPU or on a cluster."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from typing import Any

from gpumine.errors import DeviceError, DeviceFull, NoDevice
from gpumine.messages import counted
from gpumine.runtime import probe
from gpumine.runtime.device import Device
from gpumine.runtime.forecast import Forecast
from gpumine.runtime.scheduler import LONE_SLICE, Outcome, Threads, schedule
from gpumine.runtime.work import Probed, Work, run_on_gpu, size_of

# `auto` gives the CPU about as long as CUDA takes to start. A job that isn't done by then starts
# again on the GPU, unless it is so busy listing that the host would be the limit anyway.
HEAD_START = 0.5
HEAD_START_BYTES = 1 << 27


_time_left = ContextVar("time_left", default=float("inf"))


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Have this thread's jobs raise TimeoutError once they have run for longer. Compiling doesn't count."""
    before = _time_left.set(seconds)
    try:
        yield
    finally:
        _time_left.reset(before)


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Machine:
    """The hardware that one call may use. `used` then says what ran, and why."""

    device: str = "auto"
    threads: int = 1
    client: Any = None
    forecast: Forecast | None = None
    used: str = ""
    fault: str = ""  # of a GPU, which `auto` then leaves alone

    def gpu(self) -> Device:
        try:
            device = probe.find_device()
        except NoDevice as error:
            raise NoDevice(f"--device cuda: {error}" if self.device == "cuda" else str(error)) from None
        self.used = f"cuda ({device.name})"
        return device

    def run(self, work: Work, query: Callable[[], Any]) -> Iterator[Any]:
        """Yield the results of some work as they come."""

        def estimate(seconds: float) -> float | None:
            on_threads = self.used.startswith("cpu")
            return work.share_done(query(), seconds) if on_threads and isinstance(work, Probed) else None

        visited, latest = 0.0, None
        if self.forecast:
            self.forecast.begin()
        for outcome in self._outcomes(work, query):
            visited += outcome.share
            now = time.perf_counter()
            _time_left.set(_time_left.get() - (now - latest if latest else LONE_SLICE))  # the first may have compiled
            latest = now
            if _time_left.get() < 0:
                raise TimeoutError
            if self.forecast:
                self.forecast.update(visited, estimate)
            yield outcome.result

    def _note_cpu(self, reason: str) -> None:
        self.used = f"cpu, {counted(self.threads, 'thread')}"
        if self.device == "auto":
            self.used += f" ({reason if probe.has_cupy() else 'no CuPy for a GPU'})"

    def _outcomes(self, work: Work, query: Callable[[], Any]) -> Iterator[Outcome]:
        if self.client is not None:
            return self._on_cluster(work, query)
        if self.device == "cuda":
            return self._on_gpu(work, query)
        self._note_cpu(self.fault or work.unsuited_to_gpu or "done before a GPU could start")
        outcomes, early = self._on_threads(work, query), list[Outcome]()
        trial = self.device == "auto" and not (work.unsuited_to_gpu or self.fault) and probe.has_cupy()
        if trial and self._outlasts_head_start(outcomes, early) and (moved := self._moved_to_gpu(work, query)):
            return moved
        return chain(iter(early), outcomes)  # which lets go of `early` once it is through

    def _on_cluster(self, work: Work, query: Callable[[], Any]) -> Iterator[Outcome]:
        from gpumine.runtime.cluster import Cluster  # only those who use one wait for its imports

        with Cluster(self.client, work, self.device) as cluster:
            self.used = cluster.description
            for results, _, share in schedule(cluster.shipment, work.tasks(), query, cluster):
                yield from (Outcome(result, [], share / len(results)) for result in results)

    def _on_gpu(self, work: Work, query: Callable[[], Any]) -> Iterator[Outcome]:
        device = self.gpu()
        for task in reversed(work.tasks()):  # as the scheduler takes them
            yield from run_on_gpu(work, device, task, query)

    def _moved_to_gpu(self, work: Work, query: Callable[[], object]) -> Iterator[Outcome] | None:
        """Start on the GPU, if there is one that works and the data fits it."""
        outcomes = self._on_gpu(work, query)
        try:
            first = next(outcomes, None)
        except (DeviceFull, MemoryError):
            self._note_cpu("the data doesn't fit on the GPU")
        except DeviceError as error:
            self._note_cpu(str(error))
            self.fault = "" if isinstance(error, NoDevice) else str(error)
        else:
            return first and chain([first], outcomes)
        return None

    def _on_threads(self, work: Work, query: Callable[[], object]) -> Iterator[Outcome]:
        if tasks := work.tasks():
            with Threads(self.threads) as threads:
                yield from schedule(work.on_cpu, tasks, query, threads)

    def _outlasts_head_start(self, outcomes: Iterator[Outcome], early: list[Outcome]) -> bool:
        size, deadline = 0, None
        for outcome in outcomes:
            early.append(outcome)
            size += size_of(outcome.result)
            deadline = deadline or time.perf_counter() + HEAD_START  # the first may have compiled
            if size > HEAD_START_BYTES:
                self._note_cpu("listing is the slow part, which a GPU doesn't help")
                return False
            if time.perf_counter() > deadline:
                return True
        return False
