"""Tables from any source behind one face: columns by name, as times, labels or numbers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Protocol, Self
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.names import canonical, canonical_names, item_name
from gpumine.data.timestamps.parser import Where
from gpumine.errors import InputError, Line, OptionError, Place, flag
from gpumine.messages import closest, listed, quoted
from gpumine.native.memory import reserve
from gpumine.readers.columns.numbers import NotANumber, as_floats, as_numbers
from gpumine.readers.options import Names, ReadOptions

SAMPLE_ROWS = 100
_CELLS_AT_ONCE = 1 << 23
_WORKING_BYTES = 24  # for each row of a column that is being converted


class Columns(Protocol):
    """An Arrow table, or rows on a disk that give one for any of their columns."""

    @property
    def schema(self) -> pa.Schema: ...

    def __len__(self) -> int: ...

    def select(self, names: list[str]) -> pa.Table: ...

    def slice(self, offset: int, length: int) -> Self: ...

    def rename_columns(self, names: list[str]) -> Self: ...


@dataclass
class Sheet:
    """The rows of one source, or of one block of it."""

    label: str
    data: Columns
    where: Where
    decimal: str | None = None  # its decimal mark, where known
    spreadsheet: bool = False

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        schema = self.data.schema
        return dict(zip(schema.names, schema.types, strict=True))

    def read(self, names: list[str]) -> list[pa.ChunkedArray]:
        """Give some columns. One that the sheet lacks is empty."""
        present = [name for name in names if name in self.types]
        columns = dict(zip(present, self.data.select(present).columns, strict=True))
        return [columns[name] if name in columns else pa.chunked_array([pa.nulls(len(self.data))]) for name in names]

    def part(self, start: int, stop: int) -> "Sheet":
        where = self.where
        return replace(self, data=self.data.slice(start, stop - start), where=lambda row: where(start + row))

    def taken(self, rows: np.ndarray) -> "Sheet":
        where = self.where
        return replace(self, data=self.data.select(list(self.types)).take(rows), where=lambda row: where(rows[row]))


def on_line(label: str, first_line: int, row: int) -> Place:
    return Line(label, first_line + row)


class Source(ABC):
    """A table that has been looked at but not yet loaded."""

    label: str
    names: list[str]
    in_memory = False  # a frame's rows are in order even with no clock
    index: Sequence[str] = ()  # columns that label the rows, and hold no items unless asked
    note = ""

    @abstractmethod
    def sample(self, name: str) -> list[str]:
        """Give a column's first cells that aren't empty, as text."""

    @abstractmethod
    def first_cells(self) -> Iterator[tuple[str, str]]:
        """Give each column's name and the first of its sample. Columns known to be numeric may give any number."""

    @abstractmethod
    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        """Read some columns. In a file that has no types, those in `textual` stay as typed.

        `clock` is the one that holds whole timestamps, if any.
        """


def tidy_names(names: Iterable[object]) -> list[str]:
    return [canonical(" ".join(str(name).split())) for name in names]


def match_column(source: Source, name: object) -> str | None:
    """Find a column as spelt or, failing that, in any letter case."""
    (wanted,) = tidy_names([name])
    found = [wanted] if wanted in source.names else [n for n in source.names if n.casefold() == wanted.casefold()]
    if len(found) > 1:
        raise InputError(f"{source.label}: {wanted!r} could be any of the columns {listed(found)}")
    return found[0] if found else None


def find_columns(source: Source, given: Names | None, option: str) -> list[str]:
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

    def __init__(self, sheets: Iterable[Sheet], options: ReadOptions) -> None:
        self.sheets, self.options = [sheet for sheet in sheets if len(sheet.data)], options
        self._starts = np.cumsum([0] + [len(sheet.data) for sheet in self.sheets])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def where(self, row: int) -> Place:
        index = int(np.searchsorted(self._starts, row, "right")) - 1
        return self.sheets[index].where(row - int(self._starts[index]))

    def part(self, start: int, stop: int) -> "Table":
        spans = (
            (sheet, max(start - at, 0), min(stop - at, len(sheet.data)))
            for sheet, at in zip(self.sheets, self._starts.tolist(), strict=False)
        )
        return Table([sheet.part(a, b) for sheet, a, b in spans if a < b], self.options)

    def taken(self, rows: np.ndarray) -> "Table":
        """Keep some rising rows. A sheet of which a stretch is kept stays where it is stored."""
        sheets = []
        for sheet, start, own in zip(
            self.sheets, self._starts, np.split(rows, rows.searchsorted(self._starts[1:-1])), strict=False
        ):
            if len(own):
                first, last = int(own[0] - start), int(own[-1] - start)
                sheets.append(sheet.part(first, last + 1) if last - first < len(own) else sheet.taken(own - start))
        return Table(sheets, self.options)

    def joined_labels(self, names: list[str], absent: str | None = None) -> tuple[np.ndarray, pa.Array]:
        """Like `labels`, with some columns' cells joined by spaces. A missing one is `absent`, or leaves no label."""
        if len(names) == 1 and absent is None:
            return self.labels(names[0])
        codes, texts = np.zeros(len(self), np.int64), None
        for name in names:
            own, words = self.labels(name)
            words = pa.concat_arrays([pa.array([absent], pa.string()), words])
            pairs = pc.dictionary_encode(codes * len(words) + own + 1)
            earlier, latest = np.divmod(np.asarray(pairs.dictionary), len(words))
            words = words.take(latest)
            texts = words if texts is None else pc.binary_join_element_wise(texts.take(earlier), words, " ")
            codes = np.asarray(pairs.indices, np.int64)
        distinct = pc.dictionary_encode(texts)
        if absent and len(distinct.dictionary) < len(distinct):
            twice = distinct.dictionary[int(np.bincount(distinct.indices).argmax())]
            raise InputError(f"different values of {','.join(names)} would give groups the same name, {twice}")
        return np.asarray(distinct.indices.fill_null(-1))[codes], distinct.dictionary

    def column(self, name: str) -> pa.ChunkedArray:
        """Give a column in its own type, or as text if the sheets disagree."""
        reserve(_WORKING_BYTES * len(self))
        columns = [sheet.read([name])[0] for sheet in self.sheets]
        kinds = {column.type for column in columns} - {pa.null()} or {pa.null()}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        return pa.chunked_array([chunk for column in columns for chunk in column.cast(kind).chunks], kind)

    def labels(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """Give a code for each cell and the text of each code. Missing cells have -1."""
        try:
            return encode(self.column(name), self.options)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            kind = self.sheets[0].types.get(name)
            raise InputError.of(self.where(0), f"the column {name!r} holds {kind}, not names") from None

    def numbers(self, names: list[str]) -> Iterator[np.ndarray]:
        """Give each of some columns as floats, with NaN for missing cells. Only a few are held at a time."""
        step = max(2, _CELLS_AT_ONCE // max(len(self), 1))
        groups = (names[at : at + step] for at in range(0, len(names), step))
        return chain.from_iterable(map(self._group_of_numbers, groups))

    def _group_of_numbers(self, names: list[str]) -> Iterator[np.ndarray]:
        reserve(_WORKING_BYTES * len(self))
        read = [sheet.read(names) for sheet in self.sheets]
        for name, columns in zip(names, zip(*read, strict=True), strict=True):
            parts = [self._numbers(*each, name) for each in zip(self.sheets, columns, strict=True)]
            yield as_floats([chunk for part in parts for chunk in part.chunks], self.options)

    def _numbers(self, sheet: Sheet, column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
        try:
            return as_numbers(column, sheet.decimal, self.options)
        except NotANumber as fault:
            cell = quoted(column[fault.row])
            raise InputError.of(sheet.where(fault.row), f"{cell} in the column {name!r} {fault}") from None


def encode(column: pa.Array | pa.ChunkedArray, options: ReadOptions) -> tuple[np.ndarray, pa.Array]:
    """Number the distinct cells of a column by their text, with -1 for missing ones."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    coded = pc.dictionary_encode(column.storage if isinstance(column, pa.ExtensionArray) else column)
    values = coded.dictionary
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(_as_text(values), r'^ +"(.*)" *$', r"\1"))
    missing = pc.or_kleene(pc.equal(text, ""), values.is_null(nan_is_null=True))
    distinct = pc.dictionary_encode(options.without_missing(pc.if_else(missing, None, canonical_names(text))))
    indices = coded.indices.cast(pa.int32())
    codes = np.asarray(indices.fill_null(-1) if indices.null_count else indices)
    if len(distinct.dictionary) < len(values):
        codes = np.append(np.asarray(distinct.indices.fill_null(-1)), np.int32(-1))[codes]
    return codes, distinct.dictionary


def _as_text(values: pa.Array) -> pa.Array:
    if values.type == pa.binary(16):
        return pa.array([str(UUID(bytes=value)) for value in values.to_pylist()], pa.string())
    text = values.cast(pa.string())
    if not pa.types.is_floating(values.type):
        return text
    spellings = zip(values.to_pylist(), text.to_pylist(), strict=True)  # ids that missing cells have turned into floats
    return pa.array([item_name(value) if "e+" in (own or "") else own for value, own in spellings], pa.string())
