"""Tables of numeric readings, wide or long, as transactions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble, with_items
from gpumine.data.matrices import true_cells
from gpumine.data.missing import Missing, gaps_of_long, gaps_of_series
from gpumine.native.memory import empty, reserve
from gpumine.readers.columns.table import Table
from gpumine.readers.layouts.conditions import Itemiser, SeriesName
from gpumine.readers.options import ReadOptions
from gpumine.runtime.scheduler import stable_order

_READING_BYTES = 48

type GroupOf = Callable[[Stamps], np.ndarray | None]


class WideReadings:
    """A column for each series, and a row for each transaction. With `resample`, a step's rows are averaged."""

    def __init__(self, table: Table, names: list[str], stamps: Stamps) -> None:
        self._table, self.names = table, names
        self._order = _time_order(stamps.ticks)
        stamps = stamps[self._order]
        self._starts = _run_starts(stamps.ticks) if table.options.step else None
        self.stamps = stamps if self._starts is None else stamps[self._starts]

    def __iter__(self) -> Iterator[np.ndarray]:
        for values in self._table.numbers(self.names):
            yield values[self._order] if self._starts is None else _means(values[self._order], self._starts)

    def transactions(self) -> np.ndarray:
        """Give the transaction of each of the table's rows."""
        rows, numbers = np.arange(len(self._table)), np.empty(len(self._table), np.int64)
        numbers[self._order] = rows if self._starts is None else np.searchsorted(self._starts, rows, "right") - 1
        return numbers

    def database(self, options: ReadOptions, group_of: GroupOf) -> Database:
        itemiser, groups = Itemiser(options, list(map(SeriesName, self.names))), group_of(self.stamps)
        rows, width, gaps = len(self.stamps), len(itemiser.binned), [np.empty((0, 3), np.int32)]
        reserve(4 * rows * width)
        codes = empty(rows * width, np.int32)

        def passed() -> Iterator[np.ndarray]:
            """Go through the series once, and bin some on the way."""
            for series, values in enumerate(self):
                gaps.append(gaps_of_series(series, values))
                if series in itemiser.binned:
                    codes[itemiser.binned[series] :: width] = itemiser.bins(series, values, groups)
                yield from (test.passed(values, groups) for test in itemiser.tests[series])

        tested = true_cells(passed(), rows, [test.item for tests in itemiser.tests for test in tests])
        binned = ItemLists(range(0, len(codes) + 1, width or 1), codes, pa.array(itemiser.bin_names, pa.string()))
        database = assemble(self.stamps, binned if width else tested, columnar=True)
        if width and len(tested.names):
            database = with_items(database, tested, np.arange(rows))
        return _described(database, itemiser, np.concatenate(gaps))


@dataclass
class LongReadings:
    """A reading on each row, in time order. `series` indexes `names`, and is -1 for none."""

    stamps: Stamps
    series: np.ndarray
    values: np.ndarray
    names: list[SeriesName]

    @classmethod
    def of(cls, table: Table, items: list[str], columns: list[str], stamps: Stamps) -> "LongReadings":
        (series, owners), width = table.joined_labels(items), len(columns)
        names = [
            SeriesName(f"{owner} {column}" if width > 1 else owner, owner, column)
            for owner in owners.to_pylist()
            for column in columns
        ]
        if width == 1:
            (values,) = table.numbers(columns)
        else:
            reserve(_READING_BYTES * width * len(table))
            values, stamps = (
                np.stack(list(table.numbers(columns)), axis=1).ravel(),
                stamps[np.arange(len(table)).repeat(width)],
            )
            series = np.maximum(series[:, None] * width + np.arange(width, dtype=np.int32), -1).ravel()
        if not table.options.step:
            order = _time_order(stamps.ticks)
            return cls(stamps[order], series[order], values[order], names)
        keys = np.unique(stamps.ticks, return_inverse=True)[1] * (len(names) + 1) + series + 1
        order = stable_order(keys)
        starts = _run_starts(keys[order])
        return cls(stamps[order[starts]], series[order[starts]], _means(values[order], starts), names)

    def by_series(self) -> list[np.ndarray]:
        """Give the rows of each series."""
        order = stable_order(self.series)
        return np.split(order, np.searchsorted(self.series[order], np.arange(len(self.names))))[1:]

    def database(self, options: ReadOptions, group_of: GroupOf) -> tuple[Database, int]:
        """Also gives the number of readings that repeat an earlier one's series and time."""
        itemiser = Itemiser(options, self.names)
        names = pa.array([*itemiser.bin_names, *(test.item for tests in itemiser.tests for test in tests)], pa.string())
        if itemiser.alike:
            codes = (self.series | itemiser.tests[0][0].passed(self.values, None).view(np.int8) - 1)[
                :, None
            ]  # -1 if not
        else:
            codes = self._codes(itemiser, group_of(self.stamps))
        cells = ItemLists(range(0, codes.size + 1, codes.shape[1]), codes.ravel(), names)
        gaps, repeats = gaps_of_long(self.stamps.ticks, self.series, self.values, len(self.names))
        return _described(assemble(self.stamps, cells, self.stamps.ticks), itemiser, gaps), repeats

    def _codes(self, itemiser: Itemiser, groups: np.ndarray | None) -> np.ndarray:
        """Give each reading a row of items, or -1: its bin, or one for each of its series' tests."""
        codes = np.full((len(self.values), max([1, *map(len, itemiser.tests)])), -1, np.int32)
        code = len(itemiser.bin_names)
        for series, rows in enumerate(self.by_series()):
            values, own = self.values[rows], None if groups is None else groups[rows]
            if series in itemiser.binned:
                codes[rows, 0] = itemiser.bins(series, values, own)
            for place, test in enumerate(itemiser.tests[series]):
                codes[rows[test.passed(values, own)], place] = code
                code += 1
        return codes


def _described(database: Database, itemiser: Itemiser, gaps: np.ndarray) -> Database:
    series_of = np.array([itemiser.series_of[item] for item in database.items], np.int32)
    return replace(database, levels=itemiser.ranges, owners=itemiser.owners, missing=Missing(series_of, gaps))


def _time_order(ticks: np.ndarray) -> slice | np.ndarray:
    return slice(None) if (ticks[1:] >= ticks[:-1]).all() else stable_order(ticks)


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def _means(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Average the readings from each start to the next."""
    known = ~np.isnan(values)
    present = values if known.all() else np.where(known, values, 0)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(present, starts) / np.add.reduceat(known, starts, dtype=np.int64)
        # Twelve digits are kept, so that rounding in the sum can't carry a mean past a threshold.
        scale = 10 ** (11 - np.floor(np.log10(np.maximum.reduceat(np.abs(present), starts))).clip(-10, 11))
        return np.where(np.isfinite(means), np.round(means * scale) / scale, means)
