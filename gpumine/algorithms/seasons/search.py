"""The seasonal search as work to spread: first the pairs, then the growth of longer patterns.

A row of its answer has as items its events, its relations, two numbers from `phases.describe`, and
first, last and granules for each season. Its measure is its number of seasons, and its detail its number of events.
"""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gpumine.algorithms.rows.answers import Ready, whole_rows
from gpumine.algorithms.seasons.backend import Backend, Level, Pairs, families_of
from gpumine.algorithms.seasons.index import build_index
from gpumine.algorithms.seasons.instances import Instances
from gpumine.algorithms.seasons.kernels import Index, Rules
from gpumine.errors import LimitError
from gpumine.runtime.device import Device
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import Outcome
from gpumine.runtime.work import Specimen

MOST_BYTES = 4 << 30  # of the bitmaps of events, or of pairs
CPU_BATCH, GPU_BATCH = 1 << 17, 1 << 25  # words of bitmaps in one step


class SeasonalSearch:
    """`events` lists the events that the answer's rows number from 0."""

    def __init__(
        self, instances: Instances, n_events: int, phases: np.ndarray, rules: Rules, max_length: int, machine: Machine
    ) -> None:
        self._rules, self._max_length, self._machine = rules, max_length, machine
        common = np.bincount(instances.events, minlength=n_events) >= rules.min_seasons * rules.min_density
        self.events = np.flatnonzero(common)
        _check_size(len(self.events) * len(instances.bounds) // 2, "events")
        self._index = build_index(instances, self.events, n_events, phases)
        _, promising = Backend(rules, self._index).singles(listing=False)
        if len(promising) < len(self.events):
            self._index = build_index(Instances(*self._index[:4]), promising, len(self.events), phases)
            self.events = self.events[promising]

    def find(self, listing: Callable[[], bool]) -> Iterator[Ready]:
        yield Backend(self._rules, self._index).singles(listing())[0]
        kept, size = [], 0
        pairing = _Pairing(self._rules, self._index, self._max_length)
        for results in self._machine.run(pairing, listing):
            for found, promising in results:
                yield found
                if promising and len(promising[0]):
                    kept.append(promising)
                    _check_size(size := size + promising[1].nbytes + promising[0].nbytes, "pairs")
        if kept:
            kept.sort(key=lambda part: part[0][0, 0])
            patterns, bitmaps = (np.concatenate(parts) for parts in zip(*kept, strict=True))
            del kept
            first = Level(patterns, bitmaps, families_of(np, patterns[:, 0]))
            for results in self._machine.run(_Growth(self._rules, self._index, self._max_length, first), listing):
                yield from results


def _check_size(size: int, what: str) -> None:
    if size > MOST_BYTES:
        raise LimitError(
            f"the promising {what} would take more than {MOST_BYTES >> 30} GiB; use fewer columns, a longer --granule, "
            "stricter thresholds or --max-length 2"
        )


class _Task(NamedTuple):
    nodes: range
    share: float
    level: Level | None = None  # None stands for the work's first level


class _Work:
    """Work whose tasks are ranges of nodes, taken a batch at a time and depth-first."""

    unsuited_to_gpu, variant = "", "seasons"

    def __init__(self, rules: Rules, index: Index, max_length: int) -> None:
        self._rules, self._index, self._max_length = rules, index, max_length
        self._on_device: Backend | None = None
        self._crowding = max(1, len(index.events) // len(index.buckets)) ** 2  # of an event in a granule: it costs time

    def _step(self, backend: Backend, stack: list[_Task], listing: bool, room: int) -> tuple[list[Any], float]:
        """Do some of the last task. Give the results, and their share of the work."""
        raise NotImplementedError

    def halves(self, task: _Task) -> list[_Task]:
        return _cut(task, len(task.nodes) // 2)[::-1]

    def specimens(self) -> list[Specimen]:
        """Three events, nine instances a granule, in three seasons of twenty granules."""
        random, sizes = np.random.default_rng(0), 9 * (np.arange(120) % 40 < 20)
        starts = np.arange(sizes.sum())
        events, bounds = random.integers(0, 3, len(starts), np.int32), np.cumsum([0, *sizes])
        instances = Instances(starts, starts + random.integers(1, 5, len(starts)), events, bounds)
        index, rules = build_index(instances, np.arange(3), 3, np.empty(0, np.int64)), Rules(8, 3, 2, 5, 60, 0, 0)
        _, promising = Backend(rules, index).pairs(range(3), listing=False, grow=True)
        assert promising is not None
        patterns, bitmaps = promising
        growth = _Growth(rules, index, 3, Level(patterns, bitmaps, families_of(np, patterns[:, 0])))
        return [
            Specimen(_Pairing(rules, index, 2), True, lambda found: whole_rows(rows for rows, _ in chain(*found))),
            Specimen(growth, True, lambda found: whole_rows(chain(*found))),
        ]

    @cached_property
    def _backend(self) -> Backend:
        return Backend(self._rules, self._index)

    @property
    def on_cpu(self) -> "_Work":
        return self

    def run(self, task: _Task, listing: bool, seconds: float, split: bool) -> Outcome:
        stack, results, done, deadline = [task], list[Any](), 0.0, time.perf_counter() + seconds
        while stack and (not results or time.perf_counter() < deadline):
            found, share = self._step(self._backend, stack, listing, CPU_BATCH // self._crowding)
            results, done = results + found, done + share
        if split and stack:
            stack[:1] = self.halves(stack[0])
        return Outcome(results, stack, done)

    def on_gpu(self, device: Device, task: _Task, listing: Callable[[], bool]) -> Iterator[Outcome]:
        backend = self._on_device = self._on_device or Backend(self._rules, self._index, device)
        stack = [task._replace(level=task.level and backend.upload(task.level))]
        room = min(GPU_BATCH // self._crowding, device.free_bytes() // 256)
        while stack:
            before = stack.copy()
            try:
                found, share = self._step(backend, stack, listing(), room)
            except MemoryError:
                if room < 2:
                    raise
                stack, room = before, room // 2
                continue
            yield Outcome(found, [], share)


def _cut(task: _Task, at: int) -> list[_Task]:
    parts = (task.nodes[:at], task.nodes[at:])
    return [_Task(nodes, task.share * len(nodes) / len(task.nodes), task.level) for nodes in parts if nodes]


class _Pairing(_Work):
    def tasks(self) -> list[_Task]:
        return [_Task(range(self._index.n_events), 1.0)] if self._index.n_events and self._max_length > 1 else []

    def _step(self, backend: Backend, stack: list[_Task], listing: bool, room: int) -> tuple[list[Any], float]:
        batch, *rest = _cut(stack.pop(), max(1, room // (48 * self._index.n_events * backend.words)))
        stack += rest
        return [backend.pairs(batch.nodes, listing, self._max_length > 2)], batch.share


class _Growth(_Work):
    def __init__(self, rules: Rules, index: Index, max_length: int, first: Level) -> None:
        super().__init__(rules, index, max_length)
        starts = np.searchsorted(first.patterns[:, 0], np.arange(index.n_events + 1))
        self._first = {np: (first, Pairs(3 * first.patterns[:, 2] + first.patterns[:, 3], first.bitmaps, starts))}

    def __reduce__(self) -> Any:
        return _Growth, (self._rules, self._index, self._max_length, self._first[np][0])

    def tasks(self) -> list[_Task]:
        return [_Task(range(len(self._first[np][0].patterns)), 1.0)]

    def _step(self, backend: Backend, stack: list[_Task], listing: bool, room: int) -> tuple[list[Any], float]:
        if backend.xp not in self._first:
            first, pairs = backend.upload(self._first[np][0]), self._first[np][1]
            self._first[backend.xp] = first, backend.upload(pairs._replace(pair_bitmaps=first.bitmaps))
        first, pairs = self._first[backend.xp]
        task = stack.pop()
        level = task.level or first
        ahead = level.families[task.nodes.start : task.nodes.stop][: room // (3 * backend.words) + 1]
        width = int((ahead[:, 1] - ahead[:, 0]).max())
        batch, *rest = _cut(task, max(1, room // (3 * width * backend.words)))
        stack += rest
        found, children = backend.join(level, pairs, backend.screen(level, pairs, batch.nodes, width), listing)
        if not len(children.patterns) or children.length == self._max_length:
            return [found], batch.share
        stack.append(_Task(range(len(children.patterns)), batch.share, children))
        return [found], 0.0
