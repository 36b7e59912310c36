"""Columns as numbers, despite decimal commas, grouped thousands and codes for missing cells."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.timestamps.ticks import NUMBER
from gpumine.readers.options import ReadOptions

NOT_AVAILABLE = ["", "NA", "NaN", "nan", "NAN", "na", "Na"]
NOT_A_NUMBER = "isn't a number; if it marks a missing reading, give it as --missing, or else --exclude the column"

# A number with grouped thousands. Format it with the mark between groups, then the decimal mark.
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0} \xa0']\d{{3}})+(?:[{1}]\d*)?"
_WITH_UNIT = r"-?[$€£¥] ?[-\d.,]+|[-+]?[\d.,]+( [^\d\s]\S{0,7}|[%°$€£]\S?|[a-zµ]{2}[a-z/²³]{0,3})"
_ANY_NUMBER = "|".join(
    [rf"(?:[<>≤≥]=? ?)?(?:{NUMBER}|-?\d*,\d+)", _GROUPED.format(",", "."), _GROUPED.format(".", ",")]
)


class NotANumber(Exception):
    """Says what is wrong with the cell in `row`."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def only_with(mark: str) -> str:
    """Give a pattern for the numbers that can be read only with this decimal mark, which 1,250 can't."""
    other = "." if mark == "," else ","
    whole_part_shows = rf"(?:0|\d{{4,}}|[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+)?[{mark}]\d+"
    return rf"[-+]?(?:{whole_part_shows}|\d+[{mark}](?:\d\d?|\d{{4,}}))(?:[eE][-+]?\d+)?"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Find the decimal mark from the first number that can be read in only one way."""
    patterns = {mark: re.compile(only_with(mark)) for mark in ",."}
    return next((mark for cell in cells for mark, pattern in patterns.items() if pattern.fullmatch(cell)), None)


def is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def has_numbers(column: pa.ChunkedArray, options: ReadOptions) -> bool:
    """Whether a column that isn't numeric has readings in it, and isn't just words."""
    if not _has_text(column.type):
        return False
    text = _distinct(column, options)[1].drop_null()
    units = pc.unique(pc.replace_substring_regex(text[:1000], r"[-+]?[\d.,]+", ""))
    with_unit = len(units) == 1 and pc.all(pc.match_substring_regex(text, f"^(?:{_WITH_UNIT})$")).as_py()
    return bool(with_unit or pc.any(pc.match_substring_regex(text, f"^(?:{_ANY_NUMBER})$")).as_py())


def as_numbers(column: pa.ChunkedArray, decimal: str | None, options: ReadOptions) -> pa.ChunkedArray:
    """Give a column as 64-bit floats."""
    kind = column.type
    if kind == pa.float64() or pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64(), safe=False) if kind != pa.float64() else column
    return pa.chunked_array([_parsed(column, decimal, options)])


def as_floats(chunks: list[pa.Array], options: ReadOptions) -> np.ndarray:
    """Put floats end to end, with NaN for missing cells."""
    values: np.ndarray = (chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)).to_numpy(zero_copy_only=False)
    for code in options.missing_numbers:
        values = np.where(values == code, np.nan, values)
    return values


def _has_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return not (pa.types.is_nested(kind) or pa.types.is_temporal(kind) or "binary" in str(kind))


def _distinct(column: pa.ChunkedArray, options: ReadOptions) -> tuple[pa.Array, pa.Array]:
    """Give each cell's code, and each code's text. Missing cells are null."""
    column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
    coded = pc.dictionary_encode(column.combine_chunks())
    text = pc.replace_substring(pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string())), "\u2212", "-")
    return coded.indices, pc.if_else(pc.is_in(text, pa.array(NOT_AVAILABLE + options.missing_codes)), None, text)


def _parsed(column: pa.ChunkedArray, decimal: str | None, options: ReadOptions) -> pa.Array:
    if not _has_text(column.type):
        raise NotANumber(0, "isn't a number")
    codes, text = _distinct(column, options)
    if is_numeric(column.type):  # narrow floats and decimals go through their text, so that 0.1 isn't above 0.1
        return text.cast(pa.float64()).take(codes)

    def refuse(flags: pa.Array, problem: str) -> None:
        if (row := pc.index(flags.take(codes), True).as_py()) >= 0:
            raise NotANumber(row, problem)

    mark = decimal or decimal_mark(text.drop_null()[:10_000].to_pylist())
    other = "." if mark == "," else ","
    grouped = pc.match_substring_regex(text, f"^{_GROUPED.format(other, mark or '.')}$")
    doubtful = pc.and_(grouped, pc.match_substring(text, other))
    if mark is None:
        refuse(doubtful, "could have a decimal comma or a thousands comma; give --decimal , or --decimal .")
    if mark == "," and pc.any(pc.match_substring_regex(text, f"^{only_with('.')}$")).as_py():
        refuse(doubtful, "could have a decimal point or a thousands point, since the file has both; make it use one")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{other} \xa0']", ""), text)
    text = pc.replace_substring(text, ",", ".") if mark == "," else text
    wrong = pc.invert(pc.match_substring_regex(text, f"^(?:{NUMBER}|(?i:[-+]?inf(?:inity)?))$"))
    if pc.any(wrong).as_py():
        if pc.all(pc.match_substring_regex(text, f"^(?:{_WITH_UNIT})$")).as_py():
            refuse(wrong, "has a unit; take that out of the cells, or --exclude the column")
        refuse(wrong, NOT_A_NUMBER)
    return text.cast(pa.float64()).take(codes)
