"""Results that name the rows of a search's answer, a batch at a time."""

from collections.abc import Iterable
from functools import partial

import pyarrow as pa

from gpumine.algorithms.rows.answers import Answer, Part
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.data.clock import Time
from gpumine.data.database import Database
from gpumine.results.result import SHOWN_ROWS, Result
from gpumine.results.writers.output import BatchPart


class Patterns(Result):
    def __init__(self, answer: Answer, threads: int) -> None:
        self._answer = answer
        super().__init__(answer.count, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        raise NotImplementedError

    def _made(self, part: Part) -> pa.RecordBatch:
        return self._batch(part())

    @property
    def schema(self) -> pa.Schema:
        return self._batch(empty_rows(0, 0)).schema

    def parts(self) -> Iterable[BatchPart]:
        return (partial(self._made, part) for part in self._answer.parts())

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        return pa.Table.from_batches([self._batch(self._answer.strongest(rows))])


class Itemsets(Patterns):
    """Patterns that are sets of a database's items."""

    def __init__(self, database: Database, answer: Answer, threads: int) -> None:
        self.database = database
        super().__init__(answer, threads)

    def occurrences(self, items: Iterable[object]) -> list[Time]:
        """List the timestamps of the transactions that hold all of `items`, repeats included."""
        return self.database.occurrences(items)
