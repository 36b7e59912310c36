"""The results of `stream`, one for each window."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows
from gpumine.data.clock import Stamps
from gpumine.results.arrays import list_keys
from gpumine.results.display.tables import Row
from gpumine.results.groups import GroupResults, stacked
from gpumine.results.itemsets import Mined, PeriodicPatterns
from gpumine.results.result import TableResult

_PLACE = ("window", "first_row", "last_row")
TIMES = ("start", "end")
_CHANGE = 6  # its column, before the times


class Place(NamedTuple):
    window: int
    first_row: int
    last_row: int
    stamps: Stamps  # of all its transactions


class Window(PeriodicPatterns):
    """The patterns of window number `window`, which holds rows `first_row` to `last_row`, all from 1."""

    def __init__(self, mined: Mined, answer: Answer, threads: int, place: Place) -> None:
        self.window, self.first_row, self.last_row, self._stamps = place
        super().__init__(mined, answer, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        return self.placed(super()._batch(rows))

    def placed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Give some patterns this window's place, and the times of its first and last transactions."""
        place = [pa.array(np.full(len(batch), getattr(self, name), np.int64)) for name in _PLACE]
        stamps = self._stamps
        ends = stamps.to_arrow(np.array([0, -1])) if len(stamps) else pa.nulls(2, stamps.to_arrow().type)
        times = [pa.repeat(time, len(batch)) for time in ends]
        return pa.record_batch([*batch.columns[:3], *place, *times], [*batch.schema.names[:3], *_PLACE, *TIMES])


class Changes(TableResult):
    """The patterns that appeared in a window, then those that vanished, with their last measures."""

    noun, picture = "change", Window.picture
    ways_out = "--top K, --closed, --maximal or a higher --min-ps, since --changes compares whole answers"

    def __init__(self, now: Window, before: "Changes | None", threads: int) -> None:
        self.window, self.first_row, self.last_row = now.window, now.first_row, now.last_row
        self.database, self.period, self.occurrences = now.database, now.period, now.occurrences
        now.ways_out = self.ways_out
        self.mined, self.strength, self.joined = now.mined, now.strength, now.joined
        self._all = now.to_arrow()
        self._keys = list_keys(self._all["items"])
        moved = {"appeared": self._all}
        if before is not None:
            moved = {"appeared": self._without(before), "vanished": before._without(self)}
        schema = now.schema.insert(_CHANGE, pa.field("change", pa.string()))
        batches = [
            now.placed(batch).add_column(_CHANGE, "change", pa.repeat(change, len(batch)))
            for change, table in moved.items()
            for batch in table.to_batches()
        ]
        super().__init__(pa.Table.from_batches(batches, schema), threads)
        self._shown = now.readable

    def readable(self, row: Row) -> Row:
        return {"change": row["change"]} | self._shown(row)

    def _without(self, other: "Changes") -> pa.Table:
        return self._all.filter(pc.invert(pc.is_in(self._keys, other._keys.combine_chunks())))


class WindowGroups(GroupResults):
    """The patterns or the changes of each group in one window. `empty` is such a result with no rows."""

    def __init__(self, parts: Mapping[str, Window | Changes], empty: Window | Changes, threads: int) -> None:
        self.window, self.first_row, self.last_row = empty.window, empty.first_row, empty.last_row
        tables = [(group, part.to_arrow()) for group, part in (("", empty), *sorted(parts.items()))]
        super().__init__(stacked(tables), type(empty), dict(parts).__getitem__, threads)
