"""Columns as numbers, despite decimal commas, grouped thousands, codes and typos."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.engine.memory import empty
from gpumine.readers.decimals import GROUPED, decimal_mark
from gpumine.readers.options import ReadOptions
from gpumine.readers.ticks import NUMBER

NOT_AVAILABLE = ["", "NA", "NaN", "nan", "NAN", "na", "Na"]
READY = {pa.float64(), pa.int64(), pa.int32()}  # types that need no converting

_BLOCK_CELLS = 1 << 17
_WITH_UNIT = r"^-?[$€£¥] ?[-\d.,]+$|^[-+]?[\d.,]+( [^\d\s]\S{0,7}|[%°$€£]\S?|[a-zµ]{2}[a-z/²³]{0,3})$"


class Numbers(NamedTuple):
    """Numeric columns, in one table for each source."""

    tables: list[pa.Table]
    names: list[str]
    options: ReadOptions

    def matrix(self, test: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
        """Give a row for each column, with NaN for missing cells; or a `test` of that, a cached block at a time."""
        columns, done = len(self.names), 0
        matrix = empty(columns * sum(map(len, self.tables)), bool if test else np.float64).reshape(columns, -1)
        step = max(1024, _BLOCK_CELLS // columns)
        for batch in filter(len, (batch for table in self.tables for batch in table.to_batches(step))):
            block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
            for code in self.options.missing_numbers:
                block = np.where(block == code, np.nan, block)
            matrix[:, done : done + len(batch)] = test(block) if test else block
            done += len(batch)
        return matrix


class NotANumber(Exception):
    """Says what is wrong with the cell in `row`. With `mostly`, the column is one of text."""

    def __init__(self, row: int, problem: str, mostly: bool = False) -> None:
        super().__init__(problem)
        self.row, self.mostly = row, mostly


def as_numbers(column: Any, decimal: str | None, options: ReadOptions) -> Any:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_nested(kind) or pa.types.is_temporal(kind) or pa.types.is_binary(kind):
        raise NotANumber(0, "isn't a number", mostly=True)
    # Narrow floats and decimals go through their text too, so that 0.1 isn't above 0.1.
    coded = pc.dictionary_encode(column.cast(pa.string()).combine_chunks())
    text = pc.replace_substring(pc.utf8_trim_whitespace(coded.dictionary), "\u2212", "-")
    text = pc.if_else(pc.is_in(text, pa.array(NOT_AVAILABLE + options.missing)), None, text)
    mark = decimal or decimal_mark(text.drop_null()[:10_000].to_pylist())
    other = "." if mark == "," else ","
    grouped = pc.match_substring_regex(text, f"^{GROUPED.format(other, mark or '.')}$")
    if mark is None and (row := _first(pc.and_(grouped, pc.match_substring(text, ",")), coded)) >= 0:
        raise NotANumber(row, "could have a decimal comma or a thousands comma; give --decimal , or --decimal .")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{other} \xa0']", ""), text)
    text = pc.replace_substring(text, ",", ".") if mark == "," else text
    wrong = pc.invert(pc.match_substring_regex(text, f"^(?:{NUMBER}|(?i:[-+]?inf(?:inity)?))$"))
    if (row := _first(wrong, coded)) >= 0:
        units = pc.unique(pc.replace_substring_regex(text.drop_null(), r"[-+]?[\d.,]+", ""))
        if len(units) == 1 and pc.all(pc.match_substring_regex(text, _WITH_UNIT)).as_py():
            raise NotANumber(row, "has a unit; take that out of the cells, or --exclude the column")
        cells, kinds = wrong.take(coded.indices), pc.sum(wrong).as_py()
        # One spelling among numbers is a code for missing cells, however common it is.
        mostly = 2 * pc.sum(cells).as_py() > len(cells) - cells.null_count and (kinds > 1 or pc.all(wrong).as_py())
        raise NotANumber(row, "isn't a number; if it marks a missing reading, give it as --missing", mostly)
    return text.cast(pa.float64()).take(coded.indices)


def _first(flags: pa.Array, coded: pa.Array) -> int:
    return int(pc.index(flags.take(coded.indices), True).as_py())
