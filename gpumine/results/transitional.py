"""The result of `transitional`."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.engine.rows import Rows
from gpumine.results.arrays import name_lists
from gpumine.results.patterns import Itemsets


def sides(rows: Rows, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the supports before and after each milestone, over a common denominator."""
    return rows.score * (size - rows.mark), (rows.support - rows.score) * rows.mark


class Milestones(Itemsets):
    """Rows of `items`, `direction`, `time`, `position`, `ratio`, `support_before` and `support_after`."""

    noun = "milestone"
    picture = "transitional"
    ways_out = "--count, --top K, --max-length, or a higher --min-support or --min-change"

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        size = len(self.database)
        before, after = sides(rows, size)
        return pa.record_batch(
            {
                "items": name_lists(rows.offsets, rows.items, self.database.names),
                "direction": pa.array(["down", "up"]).take((after > before).view(np.int8)),
                "time": self.database.stamps.to_arrow(rows.mark - 1),
                "position": rows.mark / size,
                "ratio": (after - before) / np.maximum(before, after),
                "support_before": rows.score / rows.mark,
                "support_after": (rows.support - rows.score) / (size - rows.mark),
            }
        )

    def row_of(self, row: dict[str, Any]) -> int:
        """Give the last transaction before a milestone's change."""
        return round(row["position"] * len(self.database)) - 1

    def sentence(self, row: dict[str, Any]) -> str:
        stamps = self.database.stamps
        when = stamps.label(self.row_of(row))
        if stamps.clock.dated and self.database.span > 30 * 86400 * stamps.clock.per_unit:
            when = when[:10]
        before, after = _share(row["support_before"]), _share(row["support_after"])
        return f"{' + '.join(row['items'])}: {before} to {after} after {when}"

    def readable(self, row: dict[str, Any]) -> dict[str, Any]:
        return {"change": f"{row['ratio']:+.0%}", "milestone": self.sentence(row)}


def _share(value: float) -> str:
    return f"{value:.1%}" if value >= 0.001 else f"{100 * value:.2g}%"
