"""Tables from any source behind one face: columns by name, as times, labels or numbers."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.database import item_name
from gpumine.errors import InputError, OptionError, flag
from gpumine.readers.numbers import READY, NotANumber, Numbers, as_numbers
from gpumine.readers.options import ReadOptions
from gpumine.readers.times import Where
from gpumine.wording import closest, listed, quoted


@dataclass
class Sheet:
    """The rows of one source. Its columns have the names that were asked for."""

    data: pa.Table
    where: Where
    decimal: str | None = None  # its decimal mark, where known

    def select(self, rows: np.ndarray) -> "Sheet":
        return Sheet(self.data.take(rows), lambda row: self.where(int(rows[row])), self.decimal)


class Source(Protocol):
    """A table that has been looked at but not yet loaded."""

    label: str
    names: list[str]
    in_memory: bool  # a frame's rows are in order even with no clock
    index: Sequence[str]  # columns that label the rows, and hold no items unless asked
    note: str

    def sample(self, name: str) -> list[str]:
        """Give a column's first few cells that aren't empty, as text."""

    def samples(self) -> Iterator[tuple[str, list[str]]]:
        """Give each column's name and sample. Columns known to be numeric may give any number."""

    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        """Read some columns. In a file that has no types, those in `textual` stay as typed.

        `clock` is the one that holds whole timestamps, if any.
        """


def tidy_names(names: Sequence[Any]) -> list[str]:
    return [re.sub(r"\s+", " ", str(name)).strip() for name in names]


def match_column(source: Source, name: Any) -> str | None:
    """Find a column as spelt or, failing that, in any letter case."""
    (wanted,) = tidy_names([name])
    found = [wanted] if wanted in source.names else [n for n in source.names if n.casefold() == wanted.casefold()]
    if len(found) > 1:
        raise InputError(f"{source.label}: {wanted!r} could be any of the columns {listed(found)}")
    return found[0] if found else None


def find_columns(source: Source, given: Any, option: str) -> list[str]:
    """Resolve a name, a list of names, or names joined by commas."""
    if given is None:
        return []
    if isinstance(given, str) and match_column(source, given) is None:
        given = given.split(",")
    found = []
    for name in [given] if isinstance(given, str | int) else given:
        column = match_column(source, name)
        if column is None:
            named = [name for name in source.names if name]
            hint = closest(str(name), named) or f"; its columns are {listed(named)}"
            raise OptionError(f"{flag(option)}: {source.label} has no column {str(name).strip()!r}{hint}")
        found.append(column)
    return found


def check_distinct(source: Source, names: Sequence[str]) -> None:
    wanted, seen = set(names), set()
    for name in source.names:
        if name in wanted and name in seen:
            raise InputError(f"{source.label} has two columns named {name!r}; rename one, or --exclude them")
        seen.add(name)


class Table:
    """Several sheets, read as one."""

    def __init__(self, sheets: list[Sheet], options: ReadOptions) -> None:
        self.sheets, self._options = sheets, options
        self._starts = np.cumsum([0] + [len(sheet.data) for sheet in sheets])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def where(self, row: int) -> str:
        index = int(np.searchsorted(self._starts, row, "right")) - 1
        return self.sheets[index].where(row - int(self._starts[index]))

    def part(self, start: int, stop: int) -> "Table":
        spans = (
            (sheet, max(start - at, 0), min(stop - at, len(sheet.data)))
            for sheet, at in zip(self.sheets, self._starts, strict=False)
        )
        return Table([sheet.select(np.arange(a, b)) for sheet, a, b in spans if a < b], self._options)

    def column(self, name: str) -> pa.ChunkedArray:
        """Give a column in its own type, or as text if the sheets disagree."""
        columns = [sheet.data[name] for sheet in self.sheets]
        if len({column.type for column in columns}) > 1:
            columns = [column.cast(pa.string()) for column in columns]
        return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)

    def labels(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """Give a code for each cell and the text of each code. Missing cells have -1."""
        try:
            return encode(self.column(name), self._options)
        except pa.ArrowException:
            raise InputError(
                f"{self.where(0)}: the column {name!r} holds {self.column(name).type}, not names"
            ) from None

    def numbers(self, names: list[str], optional: bool = False) -> Numbers:
        """Give some columns as numbers. If they are `optional`, one that holds mostly text is left out."""
        tables, left_out = [], set()
        for sheet in self.sheets:
            data = sheet.data.select(names)
            for index, (name, kind) in enumerate(zip(names, data.schema.types, strict=True)):
                if kind in READY:
                    continue
                try:
                    data = data.set_column(index, name, as_numbers(data[index], sheet.decimal, self._options))
                except NotANumber as fault:
                    if not (fault.mostly and optional):
                        cell = quoted(data[index][fault.row])
                        raise InputError(f"{sheet.where(fault.row)}: {cell} in the column {name!r} {fault}") from None
                    left_out.add(name)
            tables.append(data)
        kept = [name for name in names if name not in left_out]
        return Numbers([data.select(kept) if left_out else data for data in tables], kept, self._options)


def encode(column: Any, options: ReadOptions) -> tuple[np.ndarray, pa.Array]:
    """Number the distinct cells of a column by their text, with -1 for missing ones."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    coded = pc.dictionary_encode(column)
    values = coded.dictionary
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):  # ids that missing cells have turned into floats
        spellings = zip(values.to_pylist(), text.to_pylist(), strict=True)
        text = pa.array([item_name(value) if "e+" in (own or "") else own for value, own in spellings], pa.string())
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r'^ +"(.*)" *$', r"\1"))
    missing = pc.or_kleene(pc.equal(text, ""), values.is_null(nan_is_null=True))
    distinct = pc.dictionary_encode(options.without_missing(pc.if_else(missing, None, text)))
    indices = coded.indices.cast(pa.int32())
    codes = np.asarray(indices.fill_null(-1) if indices.null_count else indices)
    if len(distinct.dictionary) < len(values):
        codes = np.append(np.asarray(distinct.indices.fill_null(-1)), np.int32(-1))[codes]
    return codes, distinct.dictionary
