"""The result of `cycles`."""

from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.database import Database
from gpumine.engine.answers import Answer
from gpumine.engine.rows import Rows
from gpumine.results.arrays import name_lists
from gpumine.results.patterns import Patterns
from gpumine.steps import Steps
from gpumine.wording import MONTHS, listed

_SHORT = 16  # the longest period that is spelt out in full
_DAYS = "Mon Tue Wed Thu Fri Sat Sun".split()


class Cycles(Patterns):
    """Rows of `period`, the parallel lists `offsets` and `items`, `support` and `segments`."""

    noun = "cycle"
    picture = "cycles"
    ways_out = "--count, --max-length, fewer periods or a higher --min-support"

    def __init__(self, database: Database, steps: Steps, length: int, answer: Answer, threads: int) -> None:
        self.database, self.steps, self.length = database, steps, length
        super().__init__(answer, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        bounds, period = rows.offsets // 2, rows.mark.astype(np.int64)
        return pa.record_batch(
            {
                "period": period,
                "offsets": pa.ListArray.from_arrays(bounds, rows.items[::2].astype(np.int64)),
                "items": name_lists(bounds, rows.items[1::2], self.database.names),
                "support": rows.support,
                "segments": self.length // period,
            }
        )

    def moment(self, period: int, offset: int) -> str:
        """Name an offset: by the clock, where the period is a whole part of a day, week or year."""
        steps = self.steps
        if not steps.clock.dated:
            return f"+{offset}"
        start = steps.clock.wall(steps.start(np.array([offset])).ticks)[0].astype("datetime64[us]").item()
        day, length = 86400 * steps.clock.per_unit, period * steps.size
        precision = "auto" if steps.size % (day // 1440) else "minutes"
        clock = start.time().isoformat(precision) if steps.size % day else ""
        if steps.monthly and 12 % length == 0:
            return MONTHS[start.month - 1]
        if not steps.monthly and length == 7 * day:
            return f"{_DAYS[start.weekday()]} {clock}".strip()
        return clock if clock and not steps.monthly and day % length == 0 else f"+{steps.spell(offset)}"

    def readable(self, row: dict[str, Any]) -> dict[str, Any]:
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
