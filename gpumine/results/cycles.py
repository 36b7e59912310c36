"""The result of `cycles`."""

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
from gpumine.messages import DAYS, MONTHS, listed
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Patterns

_SHORT = 16  # the longest period that is spelt out in full


class Cycles(Patterns):
    """Rows of `period`, the parallel lists `offsets` and `items`, `support`, `segments` and, with dates, `when`."""

    noun = "cycle"
    picture = "cycles"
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

    def readable(self, row: Row) -> Row:
        period, dated = row["period"], self.steps.clock.dated
        cells = groupby(zip(row["offsets"], row["items"], strict=True), lambda cell: cell[0])
        held = {offset: " + ".join(item for _, item in items) for offset, items in cells}
        if period <= _SHORT and not dated:
            texts = (held.get(offset, "*") for offset in range(period))
            cycle = " ".join(f"({text})" if " " in text else text for text in texts)
        else:  # neighbouring offsets that hold the same are named once
            runs = [list(run) for _, run in groupby(enumerate(held), lambda at: (at[1] - at[0], held[at[1]]))]
            ends = [dict.fromkeys([run[0][1], run[-1][1]]) for run in runs]
            cycle = listed([f"{'–'.join(self.moment(period, at) for at in end)} {held[min(end)]}" for end in ends], 8)
        share = f"{row['support']:,} of {row['segments']:,}"
        return {"period": self.steps.spell(period) if dated else period, "cycle": cycle, "support": share}
