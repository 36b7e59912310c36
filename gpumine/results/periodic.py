"""The result of `periodic`."""

from typing import Any

import pyarrow as pa

from gpumine.database import Database
from gpumine.engine.answers import Answer
from gpumine.engine.rows import Rows
from gpumine.results.arrays import name_lists
from gpumine.results.patterns import Itemsets


class PeriodicPatterns(Itemsets):
    """Rows of `items`, `support` and `period_support`. `period` is in ticks of the database's clock."""

    picture = "periodic"
    pami = True
    ways_out = "--count, --closed, --maximal, --top K, --max-length or a higher --min-ps"

    def __init__(self, database: Database, answer: Answer, threads: int, period: int) -> None:
        super().__init__(database, answer, threads)
        self.period = period

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        items = name_lists(rows.offsets, rows.items, self.database.names)
        return pa.record_batch({"items": items, "support": rows.support, "period_support": rows.score})

    def readable(self, row: dict[str, Any]) -> dict[str, Any]:
        return {"pattern": " + ".join(row["items"]), "support": row["support"], "period-support": row["period_support"]}
