"""The result of `periods`."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.results.result import TableResult
from gpumine.steps import Steps


class Periods(TableResult):
    """Rows of `period`, in steps, and `score`. `clear` lists the periods that stand out from chance."""

    noun = "period"
    picture = "periods"
    ways_out = "--top K or --period A:B"

    def __init__(self, periods: range, scores: np.ndarray, order: np.ndarray, steps: Steps, threads: int) -> None:
        super().__init__(pa.table({"period": order + periods.start, "score": scores[order]}), threads)
        self.periods, self.scores, self.steps = periods, scores, steps
        self.clear: list[int] = (order[scores[order] > 0] + periods.start).tolist()

    def readable(self, row: dict[str, Any]) -> dict[str, Any]:
        duration = {"duration": self.steps.spell(row["period"])} if self.steps.clock.dated else {}
        verdict = "clear" if row["score"] > 0 else "could be chance"
        return {"period": row["period"], **duration, "score": row["score"], "verdict": verdict}
