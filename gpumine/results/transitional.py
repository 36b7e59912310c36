"""The result of `transitional`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.table import Rows
from gpumine.data.clock import Time
from gpumine.data.database import Database
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Itemsets
from gpumine.results.result import Result, TableResult

type Pair = tuple[np.ndarray, np.ndarray]  # before a cut, and after it


def sides(rows: Rows, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the supports before and after each milestone, over a common denominator."""
    return rows.measure * (size - rows.detail), (rows.support - rows.measure) * rows.detail


class Changes(Result):
    """Rows of `items`, `direction`, `time`, `position`, `ratio`, `support_before` and `support_after`."""

    noun = "change"
    picture = "transitional"
    ways_out = "--count, --top K, --max-length, or a higher --min-support or --min-change"
    database: Database
    _dated_by = 0  # the row after the cut, or with -1 the one before it

    def row_of(self, row: Row) -> int:
        """Give the transaction whose time is a change's."""
        return int(round(row["position"] * len(self.database)) + self._dated_by)

    def when(self, row: Row) -> str:
        stamps = self.database.stamps
        when = stamps.label(self.row_of(row))
        long = stamps.clock.dated and self.database.span > 30 * 86400 * stamps.clock.per_unit
        return f"{'after' if self._dated_by else 'from'} {when[:10] if long else when}"

    def readable(self, row: Row) -> Row:
        before, after = row["support_before"], row["support_after"]
        factor = "new" if not before else "gone" if not after else f"x{_two_digits(after / before)}"
        shares = f"{_share(before)} to {_share(after)}"
        return {"pattern": " + ".join(row["items"]), "change": factor, "share": shares, "when": self.when(row)}


class Milestones(Changes, Itemsets):
    """TP-Mine's answer."""

    _dated_by = -1

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        held, size = (rows.measure, rows.support - rows.measure), len(self.database)
        return pa.record_batch(_columns(self.database, rows, rows.detail, -1, held, (rows.detail, size - rows.detail)))


class TestedChanges(Changes, TableResult):
    """The changes that stand out from chance, which also have a `p_value`, corrected for all that were tried."""

    def __init__(self, database: Database, itemsets: Rows, measures: np.ndarray, top: int | None) -> None:
        self.database = database
        by_items = order.ranking(itemsets, np.zeros(itemsets.count, np.int64), True)
        itemsets, measures = order.take(itemsets, by_items), measures[by_items]
        held, observed = ((measures[f"{name}_before"], measures[f"{name}_after"]) for name in ("held", "observed"))
        columns = _columns(database, itemsets, measures["rows"], 0, held, observed)
        ranks = np.lexsort((measures["p_value"], -np.abs(columns["ratio"])))[:top]
        super().__init__(pa.table(columns | {"p_value": measures["p_value"]}).take(ranks))

    def occurrences(self, items: Iterable[object]) -> list[Time]:
        """List the timestamps of the transactions that hold all of `items`, repeats included."""
        return self.database.occurrences(items)


def _columns(
    database: Database, itemsets: Rows, cuts: np.ndarray, dated_by: int, held: Pair, observed: Pair
) -> dict[str, Any]:
    before, after = held[0] * observed[1], held[1] * observed[0]
    return {
        "items": name_lists(itemsets.offsets, itemsets.items, database.names),
        "direction": pa.array(["down", "up"]).take((after > before).view(np.int8)),
        "time": database.stamps.to_arrow(cuts + dated_by),
        "position": cuts / len(database),
        "ratio": (after - before) / np.maximum(before, after),
        "support_before": held[0] / observed[0],
        "support_after": held[1] / observed[1],
    }


def _two_digits(factor: float) -> str:
    return (
        f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}" if factor >= 1.2 else f"{factor:.{2 + (factor > 0.8)}g}"
    )


def _share(value: float) -> str:
    return f"{value:.1%}" if value >= 0.001 else f"{100 * value:.2g}%"
