"""The result of `cycles`."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import pyarrow as pa

from gpumine.algorithms.cycles.segments import from_step, segments_of
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.transactions import Transactions
from gpumine.data.database import Database
from gpumine.data.steps import Steps
from gpumine.messages import DAYS, MONTHS, counted, listed, printable
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Patterns
from gpumine.results.result import SHOWN_ROWS

_MOST_CELLS = 8  # that a row of a table names
_SHORT = 16  # the longest period that is spelt out in full


class Cycles(Patterns):
    """Rows of `period`, the parallel lists `offsets` and `items`, `support`, `segments` and, with dates, `when`."""

    noun = "cycle"
    picture = "cycles"
    pooled_rows = 5000  # whose cells are shown together
    ways_out = "--count, --max-length, fewer periods or a higher --min-support"

    def __init__(
        self, database: Database, steps: Steps, data: Transactions, length: int, answer: Answer, threads: int
    ) -> None:
        self.database, self.steps, self._data, self._length = database, steps, data, length
        super().__init__(answer, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        bounds, period, offsets = rows.offsets // 2, rows.detail.astype(np.int64), rows.items[::2].astype(np.int64)
        columns = {
            "period": period,
            "offsets": pa.ListArray.from_arrays(bounds, offsets),
            "items": name_lists(bounds, rows.items[1::2], self.database.names),
            "support": rows.support,
            "segments": (self._length - self.steps.before_start(period)) // period,
        }
        if self.steps.clock.dated:
            periods = np.repeat(period, np.diff(bounds))
            alike = np.where(self._on_calendar(periods), periods, 0)  # other periods' offsets are all named alike
            _, first, codes = np.unique(alike * self._length + offsets, return_index=True, return_inverse=True)
            names = pa.array(map(self.moment, periods[first].tolist(), offsets[first].tolist()), pa.string())
            columns["when"] = name_lists(bounds, codes, names)
        return pa.record_batch(columns)

    def shares(self, period: int) -> dict[tuple[int, str], float]:
        """Give each cell's own share of a period's segments."""
        first = int(self.steps.before_start(period))
        segments, cells = segments_of(from_step(self._data, first), self._length - first, period)
        shares, names = supports(segments) / max(len(segments.times), 1), self.database.items
        return {
            (offset, names[item]): share for (offset, item), share in zip(cells.tolist(), shares, strict=True) if share
        }

    def _on_calendar(self, periods: np.ndarray | int) -> np.ndarray:
        """Whether a period is a week, or a whole part of a day or a year."""
        day, length = 86400 * self.steps.clock.per_unit, np.asarray(periods) * self.steps.size
        if self.steps.monthly:
            return np.asarray(12 % length == 0)
        return np.asarray((length == 7 * day) | ((day % length == 0) & bool(self.steps.size % day)))

    def moment(self, period: int, offset: int) -> str:
        """Name an offset: by the calendar where it can be, as in "Sat 11:00"."""
        steps = self.steps
        if not steps.clock.dated:
            return f"+{offset}"
        if not self._on_calendar(period):
            return f"+{steps.spell(offset)}"
        step = np.array([offset + steps.before_start(period)])
        start = steps.clock.wall(steps.start(step).ticks)[0].astype("datetime64[us]").item()
        if steps.monthly:
            return MONTHS[start.month - 1]
        day = 86400 * steps.clock.per_unit
        clock = start.time().isoformat("auto" if steps.size % (day // 1440) else "minutes") if steps.size % day else ""
        return f"{DAYS[start.weekday()]} {clock}".strip() if period * steps.size == 7 * day else str(clock)

    def cells(self, period: int) -> dict[tuple[int, str], float]:
        """Give the share of each cell of a period's strongest cycles, highest first."""
        rows, shares = (row for row in self.leaders(self.pooled_rows) if row["period"] == period), self.shares(period)
        cells = dict.fromkeys(cell for row in rows for cell in zip(row["offsets"], row["items"], strict=True))
        return {cell: shares[cell] for cell in sorted(cells, key=lambda cell: -shares[cell])}

    def shown(self, rows: int = SHOWN_ROWS) -> tuple[list[Row], str]:
        """Many long cycles differ little, so they are shown as the routine that they make up: each item's offsets."""
        leaders = self.leaders(rows)
        periods = {row["period"] for row in leaders}
        if len(self) <= SHOWN_ROWS or len(periods) > 1 or max(len(row["items"]) for row in leaders) <= _MOST_CELLS:
            return super().shown(rows)
        period, routine = periods.pop(), defaultdict[str, dict[int, float]](dict)
        for (offset, item), share in self.cells(period).items():
            routine[item][offset] = share
        items = sorted(routine, key=lambda item: -len(routine[item]))
        table = [self._routine(period, item, routine[item]) for item in items[:rows]]
        more = f"and {counted(len(items) - rows, 'more item')}; " if len(items) > rows else ""
        pooled = f"{min(len(self), self.pooled_rows):,} cycles of {self.steps.spell(period)}"
        return table, f"{more}these are the cells of {pooled}, which --top K or --output lists"

    def _routine(self, period: int, item: str, shares: dict[int, float]) -> Row:
        when = [name for name, _ in self._stretches(period, dict.fromkeys(sorted(shares), item))]
        return {
            "item": printable(item),
            "when": listed(when, 2 * _MOST_CELLS),
            "at least": f"{min(shares.values()):.0%}",
        }

    def _stretches(self, period: int, held: dict[int, str]) -> list[tuple[str, str]]:
        """Name neighbouring offsets that hold the same once, and give what they hold."""
        runs = [list(run) for _, run in groupby(enumerate(held), lambda at: (at[1] - at[0], held[at[1]]))]
        return [(self._stretch(period, run[0][1], run[-1][1]), held[run[0][1]]) for run in runs]

    def _stretch(self, period: int, first: int, last: int) -> str:
        start, end = self.moment(period, first), self.moment(period, last)
        return start if first == last else f"{start}–{end.removeprefix(start.partition(' ')[0] + ' ')}"

    def readable(self, row: Row) -> Row:
        period, dated = row["period"], self.steps.clock.dated
        cells = groupby(zip(row["offsets"], row["items"], strict=True), lambda cell: cell[0])
        held = {offset: " + ".join(item for _, item in items) for offset, items in cells}
        if period <= _SHORT and not dated:
            texts = (held.get(offset, "*") for offset in range(period))
            cycle = " ".join(f"({text})" if " " in text else text for text in texts)
        else:
            cycle = listed([f"{when} {items}" for when, items in self._stretches(period, held)], _MOST_CELLS)
        share = f"{row['support']:,} of {row['segments']:,}"
        return {"period": self.steps.spell(period) if dated else period, "cycle": cycle, "support": share}
