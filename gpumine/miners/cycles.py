"""Cycles of unknown length (Gutiérrez-Soto et al., Minus-F1 and F1/FP)."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Annotated, NamedTuple, Unpack

import numpy as np

from gpumine.algorithms.cycles.cells import CellScan
from gpumine.algorithms.cycles.segments import from_step, segments_of
from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.distinct import distinct as distinct_itemsets
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.query import ALL, MAXIMAL, Problem, Query
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Answer, Best, Chunk, Finished, Part, Ready
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.algorithms.transactions import UNLIMITED, MinSupport, Transactions
from gpumine.data import thresholds
from gpumine.data.thresholds import Range, Threshold
from gpumine.errors import OptionError
from gpumine.keywords import Option
from gpumine.messages import settings
from gpumine.miners.common.advice import READABLE_ROWS, falling
from gpumine.miners.common.entry import miner
from gpumine.miners.common.run import Run, RunKeywords
from gpumine.miners.common.sequence import Sequence, Timeline, period_range, read_sequence
from gpumine.miners.periods import of_presence, rank_periods
from gpumine.results.cycles import Cycles
from gpumine.runtime.machine import Machine


@miner(Cycles)
def cycles(
    data: object,
    *,
    min_support: Annotated[Threshold, Option("N", "The fewest segments that hold a cycle: a count or a percentage.")],
    period: Annotated[
        Threshold | Range | None,
        Option("P|A:B", "The period or a range of them, in steps or as durations; by default, a clear one."),
    ] = None,
    step: Annotated[Threshold | None, Option("STEP", "The length of a step; by default, the clock's own.")] = None,
    all: Annotated[bool, Option(None, "Report every cycle, not only the maximal ones.")] = False,
    max_length: Annotated[
        int | None, Option("N", "Report every cycle of at most N cells (1 over a range of periods).")
    ] = None,
    distinct: Annotated[bool, Option(None, "Keep long, strong cycles that share no cell.")] = False,
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")] = None,
    **options: Unpack[RunKeywords],
) -> Cycles | int:
    """Find the sets of (offset, item) cells that `min_support` of a period's segments hold.

    One period gives its maximal cycles, and a range gives single cells, unless `all` or
    `max_length` asks for others. With no `period`, the clearest is taken, if any is clear.

    >>> [(row["offsets"], row["items"]) for row in cycles("abcadcaec", period=3, min_support=3)]
    [([0, 2], ['a', 'c'])]
    """
    support, given = thresholds.count(min_support, "min_support"), period_range(period)
    need = (
        MinSupport(support.value, 2)
        if support.unit
        else MinSupport(Fraction(0), min(max(2, int(support.value)), UNLIMITED))
    )
    ranged = isinstance(period, tuple | list) or (isinstance(period, str) and ":" in period)
    longest = thresholds.length(max_length, default=1 if ranged and not all else UNLIMITED)
    query = Query(0, ALL if all or ranged or distinct or max_length is not None else MAXIMAL, max_length=longest)
    if ranged and distinct:
        raise OptionError("--distinct chooses among the cycles of one period, so give one --period and not a range")
    size, best = None if step is None else thresholds.amount(step, "step"), thresholds.optional_whole(top, "top")
    with Run(Cycles, options) as run:
        database = read_sequence(run, data)
        timeline = Timeline(run, database.stamps, size)
        sequence = Sequence(database, timeline)
        periods = timeline.periods(given) if given else _clear_period(run, sequence)

        def named(answer: Answer) -> Cycles:
            return Cycles(database, timeline.steps, sequence.data, timeline.length, answer, run.machine.threads)

        if not periods:
            advice = "no period stands out from chance, so none was mined; give a --period to mine one all the same"
            return run.deliver(named(Finished(empty_rows(0, 0))), lambda: advice)
        if ranged:
            using = f"periods {periods[0]} to {periods[-1]}, min_support {support}"
        else:
            segments = (timeline.length - int(timeline.steps.before_start(periods[0]))) // periods[0]
            using = (
                f"period {timeline.spell(periods[0])}, {support.resolved(need.of(segments))} of {segments:,} segments"
            )
        listed = "all cycles" if longest == UNLIMITED else f"max_length {longest}"
        run.say(
            "using",
            ", ".join(
                [using, "maximal cycles" if query.kind == MAXIMAL else listed, *settings(distinct=distinct, top=top)]
            ),
        )
        asked = {"min_support": min_support, "step": step, "all": all, "max_length": max_length, "top": top}
        run.may_retry(
            cycles,
            database,
            asked | {"distinct": distinct, "period": period or periods[0]},
            partial(_ladders, sequence, periods[0]),
        )
        if distinct:
            rows = _distinct(sequence, periods[0], need, query, run.machine, best)
            return run.deliver(named(Finished(rows)), partial(_advice, run, sequence, periods[0]))
        return run.search(
            partial(_find, sequence, periods, need, query, run.machine, top=best),
            named,
            partial(_advice, run, sequence, periods[0]),
            lambda rows: order.ranks(rows.support, -rows.detail) if ranged else rows.support,
            best,
        )


def _clear_period(run: Run, sequence: Sequence) -> range:
    timeline = sequence.timeline
    clear = rank_periods(timeline, of_presence(sequence, run.machine), timeline.periods(None), 1, 1).clear
    if not clear:
        return range(0)
    run.say("period", f"none was given, so this is the clearest from `periods`: {timeline.spell(clear[0])}")
    return range(clear[0], clear[0] + 1)


def _find(
    sequence: Sequence,
    periods: range,
    need: MinSupport,
    query: Query,
    machine: Machine,
    listing: Callable[[], bool],
    top: int | None = None,
) -> Iterator[Chunk]:
    promising: Iterable[int] = periods
    if query.max_length == 1:
        yield from _cells(sequence, periods, need, machine, listing)
        return
    if len(periods) > 1:
        chunks = _cells(sequence, periods, need, machine, lambda: True)
        promising = sorted(set().union(*(np.unique(chunk.found.detail).tolist() for chunk in chunks)))
    for period in promising:
        segments, cells = _segments(sequence, period)
        problem, posed = Problem(segments), query._replace(min_ps=int(need.of(len(segments.times))) - 1)
        yield from (_Named(chunk, cells, period) for chunk in itemsets.finder(problem, posed, machine, top)(listing))


def _distinct(
    sequence: Sequence, period: int, need: MinSupport, query: Query, machine: Machine, top: int | None
) -> Rows:
    segments, cells = _segments(sequence, period)
    posed = query._replace(min_ps=int(need.of(len(segments.times))) - 1, bias=1)
    return _spelt(partial(distinct_itemsets, Problem(segments), posed, machine, top), cells, period)


def _cells(
    sequence: Sequence, periods: range, need: MinSupport, machine: Machine, listing: Callable[[], bool]
) -> Iterator[Ready]:
    """Find the frequent single cells. Days and weeks start later than other periods, so each has its own scan."""
    steps, length = sequence.timeline.steps, sequence.timeline.length
    firsts = np.unique(steps.before_start(np.arange(periods.start, periods.stop))).tolist()
    for first in firsts:
        fitting = range(periods.start, min(periods.stop, (length - first) // 2 + 1))
        if not fitting:
            continue
        scan = CellScan(from_step(sequence.data, first), length - first, fitting, need)
        if len(firsts) == 1:
            yield from machine.run(scan, listing)
            continue
        for chunk in machine.run(scan, lambda: True):
            yield Ready(order.take(chunk.found, np.flatnonzero(steps.before_start(chunk.found.detail) == first)))


def _segments(sequence: Sequence, period: int) -> tuple[Transactions, np.ndarray]:
    first = int(sequence.timeline.steps.before_start(period))
    return segments_of(from_step(sequence.data, first), sequence.timeline.length - first, period)


class _Named(NamedTuple):
    """A chunk of itemsets, with each cell spelt as its offset and item."""

    chunk: Chunk
    cells: np.ndarray
    period: int

    @property
    def rows(self) -> int:
        return self.chunk.rows

    @property
    def nbytes(self) -> int:
        return self.chunk.nbytes

    def parts(self, best: Best | None = None) -> Iterator[Part]:
        return (partial(_spelt, part, self.cells, self.period) for part in self.chunk.parts(best))


def _spelt(part: Part, cells: np.ndarray, period: int) -> Rows:
    rows = part()
    items = cells.view(np.int64).ravel().take(rows.items).view(np.int32)
    return rows._replace(offsets=2 * rows.offsets, items=items, detail=np.full(rows.count, period, np.int32))


def _ladders(sequence: Sequence, period: int) -> dict[str, list[int]]:
    best = int(supports(_segments(sequence, period)[0]).max(initial=0))
    return {"min_support": falling(best, 2), "max_length": [1, 2, 3]}


def _advice(run: Run, sequence: Sequence, period: int) -> str:
    segments, _ = _segments(sequence, period)
    best, count = int(supports(segments).max(initial=0)), len(segments.times)
    if best < 2:
        return f"no cell recurs at period {period}; `periods` scores the others, or try a longer --step"
    ways = run.tried(READABLE_ROWS) or f"--min-support {best} --max-length 1"
    return f"the commonest cell of period {period} is in {best:,} of {count:,} segments; try {ways}"
