"""Spreading a job over workers. Threads and clusters share this one scheduler.

A job cuts itself up as it goes: a task runs for a slice of time, and hands back its results and
the tasks that remain of it. Tasks are plain values and running one changes nothing, so any worker
can take any task, and a lost one can be run again.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

LONE_SLICE = 0.004  # the shortest for one thread, which has no one to share with
_LONG_CALL = 1 << 22


class Outcome(NamedTuple):
    result: Any
    rest: list[Any]  # the tasks that remain
    share: float  # roughly how much of the whole job this did


class Job(Protocol):
    def run(self, task: Any, query: Any, seconds: float, split: bool) -> Outcome:
        """Work for about `seconds`. With `split`, workers are idle: hand back several tasks."""


class Workers(Protocol):
    """Somewhere to run tasks."""

    slices: tuple[float, float]  # the shortest and longest worth sending, in seconds

    @property
    def count(self) -> int: ...

    def submit(self, job: Any, task: Any, query: Any, seconds: float, split: bool) -> "Future[Outcome]": ...

    def take(self, finished: "SimpleQueue[Future[Outcome]]") -> Outcome:
        """Wait for the next outcome."""


class Threads:
    """Threads of this process. They start only if a job outlasts its first slice."""

    slices = (0.001, 0.02)

    def __init__(self, count: int) -> None:
        self.count, self._started = count, False
        self._pool: ThreadPoolExecutor | None = None

    @property
    def pool(self) -> ThreadPoolExecutor:
        self._pool = self._pool or ThreadPoolExecutor(self.count, thread_name_prefix="gpumine")
        return self._pool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def submit(self, job: Job, task: object, query: object, seconds: float, split: bool) -> "Future[Outcome]":
        shared = self.count > 1
        if shared and self._started:
            return self.pool.submit(job.run, task, query, seconds, split)
        done: Future[Outcome] = Future()
        self._started = True
        done.set_result(job.run(task, query, seconds if shared else max(seconds, LONE_SLICE), split and shared))
        return done

    def take(self, finished: "SimpleQueue[Future[Outcome]]") -> Outcome:
        return finished.get().result()


def schedule(job: object, tasks: Iterable[object], query: Callable[[], object], workers: Workers) -> Iterator[Outcome]:
    """Run tasks and all that they leave over. Each gets the `query()` of the moment it starts.

    Two tasks a worker are in flight, so none waits for this loop and a slow consumer bounds the
    memory in use. Slices lengthen with the job, which keeps the idle tail a small part of it.
    While a worker has nothing, slices are brief, so that the work is soon shared out.
    """
    waiting, running = list(tasks), 0
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    room = 2 * workers.count if workers.count > 1 else 1
    started, seconds = time.perf_counter(), workers.slices[0]
    while waiting or running:
        while waiting and running < room:
            split = len(waiting) + running < 2 * room
            brief = min(seconds, 2 * workers.slices[0]) if len(waiting) + running < workers.count else seconds
            workers.submit(job, waiting.pop(), query(), brief, split).add_done_callback(finished.put)
            running += 1
        outcome = workers.take(finished)
        running -= 1
        waiting += outcome.rest
        seconds = min(workers.slices[1], max(2 * workers.slices[0], (time.perf_counter() - started) / 8))
        yield outcome


def in_order[T, R](function: Callable[[T], R], values: Iterable[T], threads: int) -> Iterator[R]:
    """Map on threads, with a bounded number of results ahead of the consumer. One value needs no thread."""
    values = iter(values)
    first = list(islice(values, 2 * (threads > 1)))
    if len(first) < 2:
        yield from map(function, chain(first, values))
        return
    ahead: deque[Future[R]] = deque()
    with Threads(threads) as workers:
        for value in chain(first, values):
            ahead.append(workers.pool.submit(function, value))
            if len(ahead) >= 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def side_by_side[T, R](function: Callable[[T], R], values: Iterable[T], threads: int) -> list[R]:
    return list(in_order(function, values, threads))


def interruptibly[R](function: Callable[[], R], size: int) -> R:
    """Make a call on `size` values. Python acts on Ctrl-C only between calls, so a long one gets a thread."""
    if size < _LONG_CALL:
        return function()
    with Threads(1) as worker:
        return worker.pool.submit(function).result()


def stable_order(keys: np.ndarray) -> np.ndarray:
    return interruptibly(lambda: np.argsort(keys, kind="stable"), len(keys))
