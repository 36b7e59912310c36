"""The itemset search as miners use it."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

import numpy as np

from gpumine.algorithms.itemsets.bands import bands
from gpumine.algorithms.itemsets.cpu.job import CpuJob, Task, commonest_last, whole_tree
from gpumine.algorithms.itemsets.cuda.levels import launch_shape
from gpumine.algorithms.itemsets.cuda.search import CudaSearch
from gpumine.algorithms.itemsets.groups import count, pieces
from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.measure import UNMEASURED, Measure
from gpumine.algorithms.itemsets.query import MAXIMAL, ChangeQuery, Groups, Problem, Query
from gpumine.algorithms.itemsets.root import Root
from gpumine.algorithms.rows.answers import MOST_ROWS, Best, Chunk, Finder, Part, Ready
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.transactions import UNLIMITED, Transactions
from gpumine.runtime.device import Device
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import Outcome
from gpumine.runtime.work import Specimen, size_of

_BAND_ITEMS = 1 << 22  # at most, which bounds a batch
_CHANGING_ITEM = 0  # of a specimen
_SHORT_LENGTHS = 6  # tried one by one for the strongest rare itemsets
_SPARE_ROWS = 3  # times the rows wanted that a search aims for, since falling short costs another
_SPECIMEN_NEIGHBOURS = np.packbits(abs(np.arange(6) - np.arange(6)[:, None]) != 3, axis=1, bitorder="little")
_SPECIMEN_ROWS = 200, 17_000  # the most is enough for a GPU to cut a bitmap into tiles


class Search:
    """One problem and query, prepared for any back end."""

    def __init__(
        self, problem: Problem, query: Query, singles: ItemSupports | None = None, eager: bool = False
    ) -> None:
        self._eager = eager
        self._query, self._root = query, Root(singles or ItemSupports(problem), query)
        self.unsuited_to_gpu = "" if self._root.dense else "sparse data suits the CPU"
        if query.needs_bounds and (query.floor or query.full):
            self.unsuited_to_gpu = "the CPU has better bounds for this search"
        self._on_device: CudaSearch | None = None

    def __reduce__(self) -> Any:
        return Search, (self._root.problem, self._query)

    def tasks(self) -> list[Task]:
        bounded = self._query.worth or self._query.floor
        return commonest_last(self._root) if bounded and self._root.dense else whole_tree(self._root)

    def halves(self, task: Task) -> list[Task]:
        middle = (task.cursor[0] + task.stop) // 2
        if len(task.cursor) > 1 or middle == task.cursor[0]:
            return [task]
        return [Task((middle,), 0, task.stop, middle / len(self._root.entries)), task._replace(stop=middle)]

    @cached_property
    def on_cpu(self) -> CpuJob:
        return CpuJob(self._root)

    def share_done(self, query: Query, seconds: float) -> float:
        return min(1.0, self.on_cpu.effort / self.on_cpu.estimated_effort(query, seconds))

    def on_gpu(self, device: Device, task: Task, query: Callable[[], Query]) -> Iterator[Outcome]:
        if len(task.cursor) > 1:
            return iter(())
        self._on_device = self._on_device or CudaSearch(self._root, device, self._eager)
        return self._on_device.run(query, task.cursor[0], task.stop)

    @property
    def variant(self) -> Hashable:
        problem, (lanes, tiles) = self._root.problem, launch_shape(self._root.words)
        measure = None if problem.change is None else bool(len(problem.change.statistics))
        further = problem.measure.measure, problem.neighbours is None, self._query.worth > 0
        return (
            "itemsets",
            self._query.kind,
            self._query.full,
            problem.period is None,
            measure,
            further,
            lanes,
            tiles > 1,
        )

    def specimens(self) -> Iterator[Specimen]:
        problem, size = self._root.problem, min(max(len(self._root.rows), _SPECIMEN_ROWS[0]), _SPECIMEN_ROWS[1])
        data, query = _specimen_data(size), Query(size // 20, self._query.kind, full=self._query.full)
        query = query._replace(worth=size // 2 * (self._query.worth > 0))
        neighbours = None if problem.neighbours is None else _SPECIMEN_NEIGHBOURS
        screening = problem.change is not None and len(problem.change.statistics) > 0
        change = problem.change and ChangeQuery(
            rows_through=np.searchsorted(data.times, data.times, "right").astype(np.int32),
            min_support=np.arange(size + 1, dtype=np.int32) // 100,
            earliest=size // 10,
            latest=size - size // 10,
            numerator=1,
            denominator=2,
            statistics=np.ones(int(screening), np.int64),
        )
        for period in (None,) if problem.period is None else (3, 12, 400):  # each is counted in a way of its own
            for eager in (False, True):
                measure = _specimen_measure(problem.measure, period or 0)
                work = Search(Problem(data, period, (), change, measure, neighbours), query, eager=eager)
                yield Specimen(work, query, partial(_whole_rows, query, screening))
            if not (screening or query.worth):
                yield Specimen(work, query._replace(listing=0), lambda found: sum(each.tally for each in found))

    def find(self, machine: Machine, listing: Callable[[], bool], best: Best | None = None) -> Iterator["Found"]:
        def query() -> Query:
            bounds = {"floor": best.floor, "tie_length": best.tie_length} if best else {}
            return self._query._replace(listing=int(listing()), **bounds)

        return (Found(groups, self._query) for groups in self.groups(machine, query))

    def groups(self, machine: Machine, query: Callable[[], Query]) -> Iterator[Groups]:
        if len(self._root.codes):
            yield self._root.own_group(query())
        yield from machine.run(self, query)


def _specimen_data(size: int) -> Transactions:
    """Six items on an uneven clock. The first begins halfway, and the last is in every row that the second is."""
    random = np.random.default_rng(0)
    present = random.random((size, 6)) < 0.8
    present[: size // 2, _CHANGING_ITEM] = False
    present[:, -1] |= present[:, 1]
    offsets = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    return Transactions(np.cumsum(random.integers(0, 4, size)), offsets, np.nonzero(present)[1].astype(np.int32), 6)


def _specimen_measure(like: Measure, period: int) -> Measure:
    if like.measure == UNMEASURED:
        return like
    lengths = {"period": period, "tolerance": 8 * period, "min_duration": period, "most_gaps": UNLIMITED}
    return Measure(
        like.measure, may_skip=like.may_skip, least=1 + like.may_skip, ratio_over=2, ratio_under=3, **lengths
    )


def _whole_rows(query: Query, screening: bool, found: list[Groups]) -> list[tuple[int, ...]]:
    """A screen may pass more than it must, so only the itemsets that did change are compared.

    Likewise a group of enough worth may bring along shorter itemsets that lack it.
    """
    listed = (row for groups in found for piece in pieces(groups, query) for row in piece.expand().as_tuples())
    if screening:
        return sorted(tuple(items) for _support, _measure, _detail, *items in listed if _CHANGING_ITEM in items)
    return sorted(
        (support, ps, detail, *items) for support, ps, detail, *items in listed if (len(items) - 1) * ps >= query.worth
    )


class Found:
    """Groups as a chunk of an answer."""

    def __init__(self, groups: Groups, query: Query) -> None:
        self._groups, self._query = groups, query
        self.rows, self.nbytes = count(groups, query), size_of(groups)

    def parts(self, best: Best | None = None) -> Iterator[Part]:
        heads, most = self._groups.heads, None
        if best:
            tied = (heads["measure"] == best.floor) & (heads["required"] <= best.tie_length)
            most = np.where((heads["measure"] > best.floor) | tied, best.how_many, 0)
        return (piece.expand for piece in pieces(self._groups, self._query, most))

    def banded(self, chunks: Sequence[Self], rows_each: int) -> list[Part] | None:
        found = []
        for band in bands([chunk._groups for chunk in chunks], self._query, rows_each):
            whole = list(islice(pieces(band, self._query, room=_BAND_ITEMS), 2))
            if len(whole) > 1:
                return None
            found += [piece.expand for piece in whole]
        return found


def finder(
    problem: Problem, query: Query, machine: Machine, how_many: int | None = None, limit: int = MOST_ROWS
) -> Finder:
    """With `how_many`, a listing may leave out all but that many rows of highest ps."""
    search: Search | None = None

    def find(listing: Callable[[], bool]) -> Iterable[Chunk]:
        nonlocal search
        if how_many is not None and listing():
            return [Ready(top(problem, query, how_many, machine, limit))]
        search = search or Search(problem, query)
        return search.find(machine, listing)

    return find


def top(problem: Problem, query: Query, how_many: int, machine: Machine, limit: int) -> Rows:
    """Find the rows of highest ps, in no order, without listing the rest.

    The search meets weak itemsets first, so it starts from a high threshold and lowers it until
    enough rows pass. Within a search, the weakest row kept so far prunes the rest.
    """
    singles = ItemSupports(problem)
    highest = singles.best_ps

    def attempt(floor: int, length: int) -> Rows:
        min_ps = query.min_ps if query.kind == MAXIMAL else floor
        search = Search(problem, query._replace(max_length=length, min_ps=min_ps, floor=floor), singles)
        best = Best(how_many, floor=floor)
        return best.of(search.find(machine, lambda: True, best), limit)

    if query.min_ps < query.below <= highest:  # the best that is allowed may be common, among short itemsets too
        for length in range(query.min_length, min(query.max_length, query.min_length + _SHORT_LENGTHS)):
            if (found := attempt(query.below - 1, length)).count == how_many:
                return found
    floor, drop, before = max(min(query.below - 1, highest), query.min_ps), 0, 0
    while (found := attempt(floor, query.max_length)).count < how_many and floor > query.min_ps:
        drop = _next_drop(floor, drop, before, found.count, how_many)
        floor, before = max(floor - drop, query.min_ps), found.count
    return found


def _next_drop(floor: int, drop: int, before: int, count: int, wanted: int) -> int:
    """Double the last drop, unless rows that go on growing as a power of the floor would be enough sooner."""
    most = min(2 * drop, floor // 2 + 1)
    if 0 < before < count:
        power = math.log(count / before) / math.log1p(drop / floor)
        enough = floor * (count / (_SPARE_ROWS * wanted)) ** (1 / power)
        most = min(most, math.ceil(floor - enough))
    return max(floor // 64 + 1, most)
