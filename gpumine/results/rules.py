"""The result of `rules`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows
from gpumine.data.database import Database
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Itemsets


class BaseRates(NamedTuple):
    """For each item as a consequent, how many transactions are `counted`, and how many of those have it."""

    held: np.ndarray
    counted: np.ndarray

    def lifts(self, rules: Rows) -> np.ndarray:
        return np.asarray(rules.support * self.counted[rules.detail] / (rules.measure * self.held[rules.detail]))


class Rules(Itemsets):
    """Rows of `antecedent`, `consequent`, `support`, `confidence` and `lift`."""

    noun, picture = "rule", "rules"
    ways_out = "--count, --top K, --then, --max-length or higher thresholds"

    def __init__(self, database: Database, rates: BaseRates, within: str | None, answer: Answer, threads: int) -> None:
        self._rates, self.within = rates, within
        super().__init__(database, answer, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        return pa.record_batch(
            {
                "antecedent": name_lists(rows.offsets, rows.items, self.database.names),
                "consequent": self.database.names.take(rows.detail),
                "support": rows.support,
                "confidence": rows.support / rows.measure,
                "lift": self._rates.lifts(rows),
            }
        )

    def readable(self, row: Row) -> Row:
        return {
            "if": " + ".join(row["antecedent"]),
            f"then, within {self.within}" if self.within else "then": row["consequent"],
            "support": row["support"],
            "confidence": f"{row['confidence']:.1%}",
            "usually": f"{row['confidence'] / row['lift']:.1%}",
            "lift": round(row["lift"], 2),
        }
