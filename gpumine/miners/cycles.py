"""Cycles of unknown length (Gutiérrez-Soto et al., Minus-F1 and F1/FP)."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from gpumine import thresholds
from gpumine.engine import itemsets, order
from gpumine.engine.answers import Best, Chunk, Part
from gpumine.engine.census import supports
from gpumine.engine.machine import Machine
from gpumine.engine.query import ALL, MAXIMAL, UNLIMITED, Need, Problem, Query, Transactions
from gpumine.engine.rhythms.cells import CellScan
from gpumine.engine.rows import Rows
from gpumine.miners.periods import rank_periods
from gpumine.miners.run import Run, RunKeywords
from gpumine.miners.sequence import Sequence, period_range
from gpumine.results.cycles import Cycles
from gpumine.thresholds import Range, Threshold


def cycles(
    data: Any,
    *,
    min_support: Threshold,
    period: Threshold | Range | None = None,
    step: Threshold | None = None,
    all: bool = False,
    max_length: int | None = None,
    **options: Unpack[RunKeywords],
) -> Cycles | int:
    """Find the sets of (offset, item) cells that `min_support` of a period's segments hold.

    One period gives its maximal cycles, and a range gives single cells, unless `all` or
    `max_length` asks for others. With no `period`, the best one from `periods` is taken.

    >>> [(row["offsets"], row["items"]) for row in cycles("abcadcaec", period=3, min_support=3)]
    [([0, 2], ['a', 'c'])]
    """
    support, given = thresholds.count(min_support, "min_support"), period_range(period)
    need = Need(support.value, 2) if support.unit else Need(Fraction(0), min(max(2, int(support.value)), UNLIMITED))
    ranged = isinstance(period, tuple | list) or ":" in str(period)
    longest = thresholds.length(max_length, default=1 if ranged and not all else UNLIMITED)
    kind = ALL if all or ranged or max_length is not None else MAXIMAL
    with Run(Cycles, options) as run:
        sequence = Sequence(run, data, step)
        periods = sequence.periods(given) if given else _best_period(run, sequence)
        if ranged:
            using = f"periods {periods[0]} to {periods[-1]}, min_support {support}"
        else:
            segments = sequence.length // periods[0]
            using = (
                f"period {sequence.spell(periods[0])}, {support.resolved(need.of(segments))} of {segments:,} segments"
            )
        listed = "all cycles" if longest == UNLIMITED else f"max_length {longest}"
        run.say("using", f"{using}, {'maximal cycles' if kind == MAXIMAL else listed}")
        return run.search(
            partial(_find, sequence, periods, need, Query(0, kind, max_length=longest), run.machine),
            lambda answer: Cycles(sequence.database, sequence.steps, sequence.length, answer, run.machine.threads),
            partial(_advice, sequence, periods[0]),
            lambda rows: order.ranks(rows.support, -rows.mark) if ranged else rows.support,
        )


def _best_period(run: Run, sequence: Sequence) -> range:
    ranked = rank_periods(sequence, sequence.periods(None), run.machine, 1)
    best = ranked.head(1)["period"][0].as_py()
    doubt = "" if ranked.clear else ", although no period stands out from chance"
    run.say("period", f"none was given, so this is the best from `periods`: {sequence.spell(best)}{doubt}")
    return range(best, best + 1)


def _find(
    sequence: Sequence, periods: range, need: Need, query: Query, machine: Machine, listing: Callable[[], bool]
) -> Iterator[Chunk]:
    promising: Any = periods
    if len(periods) > 1 or query.max_length == 1:
        scan = CellScan(sequence.data, sequence.length, periods, need)
        if query.max_length == 1:
            yield from machine.run(scan, listing)
            return
        with_cells = (np.unique(chunk.found.mark).tolist() for chunk in machine.run(scan, lambda: True))
        promising = sorted(set().union(*with_cells))
    for period in promising:
        segments, cells = _segments(sequence, period)
        posed = query._replace(min_score=int(need.of(sequence.length // period)) - 1)
        for chunk in itemsets.finder(Problem(segments), posed, machine)(listing):
            yield _Named(chunk, cells, period)


def _segments(sequence: Sequence, period: int) -> tuple[Transactions, np.ndarray]:
    """Give a period's segments as transactions of cells, and the offset and item of each cell."""
    steps, offsets, items, n_items = sequence.data
    count = sequence.length // period
    bounds = offsets[np.searchsorted(steps, np.arange(count + 1) * period)]
    cells = (np.repeat(steps % period * n_items, np.diff(offsets)) + items)[: bounds[-1]]
    known = np.arange(period * n_items) if period * n_items <= 2 * len(cells) else None
    if known is None:
        known, cells = np.unique(cells, return_inverse=True)
    table = np.stack(np.divmod(known, max(n_items, 1)), axis=1).astype(np.int32)
    return Transactions(np.arange(count), bounds, cells.astype(np.int32), len(known)), table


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
        return (partial(self._spelt, part) for part in self.chunk.parts(best))

    def _spelt(self, part: Part) -> Rows:
        rows = part()
        items = self.cells.view(np.int64).ravel().take(rows.items).view(np.int32)
        return rows._replace(offsets=2 * rows.offsets, items=items, mark=np.full(rows.count, self.period, np.int32))


def _advice(sequence: Sequence, period: int) -> str:
    segments, _ = _segments(sequence, period)
    best, count = int(supports(segments).max(initial=0)), len(segments.times)
    if best < 2:
        return f"no cell recurs at period {period}; `periods` scores the others, or try a longer --step"
    fewer = max(2, best * 3 // 4)
    return f"the commonest cell of period {period} is in {best:,} of {count:,} segments; try --min-support {fewer}"
