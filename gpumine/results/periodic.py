"""The result of `periodic`."""

from collections.abc import Callable

import pyarrow as pa

from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows
from gpumine.data.database import Database
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Itemsets

LocationReader = Callable[[object], dict[str, tuple[float, float]]]  # for a map, from a table or a dictionary


class PeriodicPatterns(Itemsets):
    """Rows of `items`, `support` and `period_support`. `period` is in ticks of the database's clock."""

    picture = "periodic"
    pami = True
    ways_out = "--count, --closed, --maximal, --top K, --max-length or a higher --min-ps"

    def __init__(
        self, database: Database, answer: Answer, threads: int, period: int, read_locations: LocationReader
    ) -> None:
        super().__init__(database, answer, threads)
        self.period, self.read_locations = period, read_locations

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        items = name_lists(rows.offsets, rows.items, self.database.names)
        return pa.record_batch({"items": items, "support": rows.support, "period_support": rows.measure})

    def readable(self, row: Row) -> Row:
        return {"pattern": " + ".join(row["items"]), "support": row["support"], "period-support": row["period_support"]}
