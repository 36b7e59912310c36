"""The results of `periodic`, `frequent` and `recurring`."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from gpumine.algorithms.itemsets.index import Index, LargestGaps, Measurer, index_of
from gpumine.algorithms.itemsets.measure import SPELLS, Measure
from gpumine.algorithms.itemsets.query import Problem
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.data.database import Database
from gpumine.data.neighbours import Places
from gpumine.results.arrays import name_lists
from gpumine.results.display.habits import Habits
from gpumine.results.display.tables import Row, time_span
from gpumine.results.patterns import Itemsets
from gpumine.results.result import SHOWN_ROWS, Result
from gpumine.results.writers.output import BatchPart
from gpumine.runtime.scheduler import in_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OCCURRENCES_AT_ONCE = 1 << 21  # which bounds the spells of a batch


class Mined(NamedTuple):
    """What a result needs to know of its search."""

    database: Database
    problem: Problem
    min_support: int  # of any item in it
    distinct: bool
    read_locations: Callable[[object], Places]  # for a map, from a table or a dictionary


class ItemsetPatterns(Itemsets):
    """Rows of `items`, `support` and a miner's own measures. `period` is in ticks of the database's clock."""

    picture, pami = "itemsets", True
    strength = "support"  # the heading of what it is ranked by

    def __init__(self, mined: Mined, answer: Answer, threads: int) -> None:
        super().__init__(mined.database, answer, threads)
        self.mined, self.period = mined, mined.problem.period

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        items = name_lists(rows.offsets, rows.items, self.database.names)
        return pa.record_batch({"items": items, "support": rows.support, **self._measures(rows)})

    def _measures(self, rows: Rows) -> dict[str, object]:
        raise NotImplementedError

    def readable(self, row: Row) -> Row:
        usually = {"usually": habit} if (habit := self.habit(row["items"])) else {}
        return {"pattern": " + ".join(row["items"]), **usually, "support": row["support"]}

    def habit(self, items: list[str]) -> str:
        """Say when a distinct pattern is usual, if there are date-times that span a few days."""
        known = self.mined.distinct and self.database.clock.dated and self.database.has(items)
        return self._habits.of(self.database.rows_with(items)) if known else ""

    @cached_property
    def _habits(self) -> Habits:
        return Habits(self.database)

    def _index(self) -> Index:
        return index_of(self.mined.problem.data, self.mined.min_support)

    def joined(self, items: list[str], rows: np.ndarray) -> np.ndarray:
        """Mark those gaps between a pattern's `rows` that a picture bridges."""
        return np.diff(self.database.stamps.ticks[rows]) <= (-1 if self.period is None else self.period)

    def pieces(self) -> Iterator[Rows]:
        """Give the rows, so few at a time that their spells take bounded memory."""
        for part in self._answer.parts():
            rows = part()
            bounds = np.flatnonzero(np.diff(np.cumsum(rows.support) // _OCCURRENCES_AT_ONCE, prepend=-1, append=-1))
            yield from (order.take(rows, np.arange(start, stop)) for start, stop in pairwise(bounds.tolist()))


class InSpells(ItemsetPatterns):
    """Patterns that can say when they held."""

    def spells(self) -> pa.Table:
        """Give a row for each spell of each pattern: `items`, `start`, `end` and `occurrences`."""
        return self.by_spell().to_arrow()

    def by_spell(self) -> "Spells":
        return Spells(self, self._threads)

    @cached_property
    def _spells_of(self) -> Measurer:
        problem, period = self.mined.problem, self.period or 0
        runs = Measure(SPELLS, period, since=int(problem.data.times[0]), min_occurrences=2)
        return Measurer(problem, self._index(), problem.measure if problem.measured else runs, period)

    def count_spells(self, rows: Rows) -> int:
        return int(self._spells_of.values(rows).sum())

    def spell_columns(self, rows: Rows) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Give each row's number of spells, and the fields of all those."""
        counts, spells = self._spells_of(rows) if rows.count else (rows.support, np.empty((0, 3), np.int32))
        times, (first, last, held) = self.database.stamps.to_arrow, spells.T
        return counts, {"start": times(first), "end": times(last), "occurrences": pa.array(held.astype(np.int64))}


class PeriodicPatterns(InSpells):
    """Rows of `items`, `support` and `period_support`."""

    strength = "period-support"
    ways_out = "--count, --closed, --maximal, --top K, --max-length or a higher --min-ps"

    def _measures(self, rows: Rows) -> dict[str, object]:
        return {"period_support": rows.measure}

    def readable(self, row: Row) -> Row:
        return super().readable(row) | {self.strength: row["period_support"]}


class RecurringPatterns(InSpells):
    """Rows of `items`, `support` and `spells`, a list of `start`, `end` and `occurrences`."""

    strength, even_rows = "in spells", False
    ways_out = "--count, --closed, --distinct, --top K, --max-length or longer spells"

    def parts(self) -> Iterator[BatchPart]:
        return (partial(self._batch, rows) for rows in self.pieces())

    def _measures(self, rows: Rows) -> dict[str, object]:
        counts, fields = self.spell_columns(rows)
        spells = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        return {"spells": pa.ListArray.from_arrays(np.append(0, np.cumsum(counts)).astype(np.int32), spells)}

    def joined(self, items: list[str], rows: np.ndarray) -> np.ndarray:
        codes, support = np.array(self.database.find(items), np.int32), np.array([len(rows)])
        first, last, _ = self._spells_of(Rows(np.array([0, len(codes)], np.int32), codes, support, support, codes))[1].T
        return np.asarray(np.searchsorted(first, rows[:-1], "right") > np.searchsorted(last, rows[1:]))

    def readable(self, row: Row) -> Row:
        spells, longest = row["spells"], max(row["spells"], key=lambda spell: spell["occurrences"])
        counts = {"spells": len(spells), self.strength: sum(spell["occurrences"] for spell in spells)}
        return super().readable(row) | counts | {"the fullest": time_span(longest["start"], longest["end"])}


class FrequentPatterns(ItemsetPatterns):
    """Rows of `items`, `support` and perhaps `max_gap`, `lability` or `periodic_ratio`. Date-times give seconds."""

    ways_out = "--count, --closed, --maximal, --top K, --max-length or a higher --min-support"

    def __init__(self, mined: Mined, answer: Answer, threads: int, column: str | None) -> None:
        super().__init__(mined, answer, threads)
        self._column = column

    @cached_property
    def _values_of(self) -> Callable[[Rows], np.ndarray]:
        problem = self.mined.problem
        if self._column == "max_gap":
            return LargestGaps(problem, self._index())
        return Measurer(problem, self._index(), problem.measure, self.period or 0).values

    def parts(self) -> Iterator[BatchPart]:
        return (partial(self._batch, rows) for rows in self.pieces()) if self._column else iter(super().parts())

    def _measures(self, rows: Rows) -> dict[str, object]:
        if not self._column:
            return {}
        values = self._values_of(rows) if rows.count else rows.support
        if self._column == "periodic_ratio":
            return {self._column: values / (rows.support + 1)}
        per_unit = self.database.clock.per_unit * (1 if self._column == "max_gap" else self.mined.problem.measure.scale)
        return {self._column: values if per_unit == 1 else values / per_unit}

    def readable(self, row: Row) -> Row:
        shown, clock = super().readable(row), self.database.clock
        if self._column == "periodic_ratio":
            shown["periodic gaps"] = f"{row[self._column]:.1%}"
        elif self._column:
            length = clock.gap(round(row[self._column] * clock.per_unit)) if clock.dated else row[self._column]
            shown["largest gap" if self._column == "max_gap" else "lability"] = length
        return shown


class Spells(Result):
    """Rows of `items`, `start`, `end` and `occurrences`: pattern by pattern, and each one's in order of time."""

    picture = "itemsets"
    noun, ways_out = "spell", "--count, --distinct, --top K or stricter thresholds"

    def __init__(self, patterns: InSpells, threads: int) -> None:
        self._patterns = patterns
        super().__init__(sum(in_order(patterns.count_spells, patterns.pieces(), threads)), threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        counts, fields = self._patterns.spell_columns(rows)
        each = order.take(rows, np.repeat(np.arange(rows.count), counts))
        return pa.record_batch({"items": name_lists(each.offsets, each.items, self._patterns.database.names), **fields})

    @property
    def schema(self) -> pa.Schema:
        return self._batch(empty_rows(0, 0)).schema

    def parts(self) -> Iterator[BatchPart]:
        return (partial(self._batch, rows) for rows in self._patterns.pieces())

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        return self.rows_between(0, rows)

    def readable(self, row: Row) -> Row:
        when = time_span(row["start"], row["end"])
        return {"pattern": " + ".join(row["items"]), "spell": when, "occurrences": row["occurrences"]}

    def plot(self, **options: object) -> "Figure":
        return self._patterns.plot(**options)
