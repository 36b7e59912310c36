"""The result of `periods`."""

import numpy as np
import pyarrow as pa

from gpumine.data.steps import Steps
from gpumine.results.display.tables import Row
from gpumine.results.result import TableResult

_RUNNERS_UP = 3


class Periods(TableResult):
    """Rows of `period`, in steps, `score` and `estimate`. `clear` lists the periods that stand out from chance."""

    noun = "period"
    picture = "periods"
    ways_out = "--top K or --period A:B"

    def __init__(
        self, periods: range, scores: np.ndarray, estimates: np.ndarray, order: np.ndarray, steps: Steps, threads: int
    ) -> None:
        columns = {"period": order + periods.start, "score": scores[order], "estimate": estimates[order]}
        super().__init__(pa.table(columns), threads)
        self.periods, self.scores, self.steps = periods, scores, steps
        self.clear: list[int] = (order[scores[order] > 0] + periods.start).tolist()

    def leaders(self, rows: int) -> list[Row]:
        """The clear periods are the answer, so only the nearest misses are shown after them."""
        return super().leaders(min(rows, len(self.clear) + _RUNNERS_UP))

    def readable(self, row: Row) -> Row:
        period, clear = row["period"], row["score"] > 0
        duration = {"duration": self.steps.spell(period)} if self.steps.clock.dated else {}
        whole = next((each for each in self.clear if each % period == 0), None)
        verdict = "clear" if clear else f"part of {whole:,}" if whole else "could be chance"
        estimate = f"{row['estimate']:,.2f}".removesuffix(".00") if clear else ""
        return {"period": period, **duration, "estimate": estimate, "score": row["score"], "verdict": verdict}
