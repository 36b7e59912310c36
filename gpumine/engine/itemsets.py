"""The itemset search as miners use it."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpumine.engine import rows
from gpumine.engine.answers import Best, Finder, Part, Sorted
from gpumine.engine.census import Census
from gpumine.engine.cpu.job import CpuJob, Task, whole_tree
from gpumine.engine.cuda.device import Device
from gpumine.engine.cuda.itemsets import CudaSearch
from gpumine.engine.machine import Machine
from gpumine.engine.query import MAXIMAL, Groups, Problem, Query
from gpumine.engine.root import Root
from gpumine.engine.spread import Outcome
from gpumine.engine.work import size_of


class Search:
    """One problem and query, prepared for any back end."""

    def __init__(self, problem: Problem, query: Query, census: Census | None = None) -> None:
        self._query, self._root = query, Root(census or Census(problem), query)
        self.unsuited_to_gpu = "" if self._root.dense else "sparse data suits the CPU"
        self._on_device: CudaSearch | None = None

    def __reduce__(self) -> Any:
        return Search, (self._root.problem, self._query)

    def tasks(self) -> list[Task]:
        return whole_tree(self._root)

    def halves(self, task: Task) -> list[Task]:
        middle = (task.cursor[0] + task.stop) // 2
        if len(task.cursor) > 1 or middle == task.cursor[0]:
            return [task]
        return [Task((middle,), 0, task.stop, middle / len(self._root.entries)), task._replace(stop=middle)]

    @cached_property
    def on_cpu(self) -> CpuJob:
        return CpuJob(self._root)

    def on_gpu(self, device: Device, task: Task, query: Callable[[], Query]) -> Iterator[Outcome] | None:
        if len(task.cursor) > 1:
            return None
        self._on_device = self._on_device or CudaSearch(self._root, device)
        return self._on_device.run(query, task.cursor[0], task.stop)

    def find(self, machine: Machine, listing: Callable[[], bool], best: Best | None = None) -> Iterator["Found"]:
        def query() -> Query:
            bounds = {"floor": best.floor, "tie_length": best.tie_length} if best else {}
            return self._query._replace(listing=int(listing()), **bounds)

        yield Found(self._root.own_group(query()), self._query)
        for groups in machine.run(self, query):
            yield Found(groups, self._query)


class Found:
    """Groups as a chunk of an answer."""

    def __init__(self, groups: Groups, query: Query) -> None:
        self._groups, self._query = groups, query
        self.rows, self.nbytes = rows.count(groups, query), size_of(groups)

    def parts(self, best: Best | None = None) -> Iterator[Part]:
        heads, most = self._groups.heads, None
        if best:
            tied = (heads["score"] == best.floor) & (heads["required"] <= best.tie_length)
            most = np.where((heads["score"] > best.floor) | tied, best.how_many, 0)
        return (piece.expand for piece in rows.pieces(self._groups, self._query, most))


def finder(problem: Problem, query: Query, machine: Machine) -> Finder:
    return partial(Search(problem, query).find, machine)


def top(problem: Problem, query: Query, how_many: int, machine: Machine, limit: int) -> Sorted:
    """Find the rows of highest score without listing the rest.

    The search meets weak itemsets first, so it starts from a high threshold and lowers it until
    enough rows pass. Within a search, the weakest row kept so far prunes the rest.
    """
    census = Census(problem)
    highest = census.best_score
    attempts = [(floor, query.max_length) for floor in _falling_floors(min(query.below - 1, highest), query.min_score)]
    if query.min_score < query.below <= highest:  # the best that is allowed may be common, among short itemsets too
        lengths = range(query.min_length, min(query.max_length, query.min_length + 6))
        attempts[:0] = [(query.below - 1, length) for length in lengths]
    for floor, length in attempts:
        narrowed = query._replace(max_length=length, min_score=query.min_score if query.kind == MAXIMAL else floor)
        best = Best(how_many, floor=floor)
        found = best.of(Search(problem, narrowed, census).find(machine, lambda: True, best), limit)
        if found.count == how_many:
            break
    return Sorted(found)


def _falling_floors(floor: int, lowest: int) -> Iterator[int]:
    drop = floor // 64 + 1
    while floor > lowest:
        yield floor
        floor, drop = floor - min(drop, floor // 2 + 1), 2 * drop
    yield lowest
