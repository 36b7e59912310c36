"""CSV and its kin, a block at a time. Arrow reads the rows, and Python's `csv` finds the line of any fault."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpumine.errors import InputError, Line, Place
from gpumine.readers.columns.numbers import NOT_AVAILABLE
from gpumine.readers.columns.table import Sheet, Source, on_line
from gpumine.readers.options import ReadOptions
from gpumine.readers.text.dialect import rows_of, settle, with_decimal
from gpumine.readers.text.header import Row
from gpumine.readers.text.lines import Block, from_line, occurrences

_EMPTY_STEP = "this row is empty; write NA in it if it is a step of --interval with no readings, or else delete it"
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
_LABELS = pa.dictionary(pa.int32(), pa.string())


class DelimitedFile(Source):
    """A text table. Its dialect is settled on its first block, and each later one is held to that."""

    def __init__(self, first: Block, options: ReadOptions, names: Sequence[str] | None = None) -> None:
        self._options, self._dialect = options, settle(first, options, names)
        self.label, self.names, self.note = first.label, self._dialect.names, self._dialect.note
        self.body = from_line(first, self._dialect.body_line)  # the block that `load` reads

    def blocks(self, later: Iterable[Block | Source]) -> Iterator["DelimitedFile"]:
        """Stand at the first block, and then at each later one."""
        yield self
        for block in later:
            assert isinstance(block, Block)
            self.body = block
            yield self
        self.body = Block(self.label, b"")

    def sample(self, name: str) -> list[str]:
        index = self.names.index(name)
        return [row[index] for row in self._dialect.sample if row[index]]

    def first_cells(self) -> Iterator[tuple[str, str]]:
        rows = self._dialect.sample
        return ((name, next((row[at] for row in rows if row[at]), "")) for at, name in enumerate(self.names))

    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        block = self.body
        if self._options.has_numbers or (clock and "," in "".join(self.sample(clock)[:1])):
            self._dialect = with_decimal(self._dialect, block)
        index = {name: str(at) for at, name in enumerate(self.names)}
        wanted = [index[name] for name in names]
        # Arrow's threads can number the labels and parse plain ISO times as they go.
        labels = {index[name]: _LABELS for name in textual}
        attempts = [labels | {index[clock]: kind} for kind in self._clock_types(clock)] if clock else [labels]
        data = self._parse(block, wanted, attempts)
        lines = block.line_ends + (not block.data.endswith(b"\n"))
        plain = len(data) == lines  # so the text needn't be kept to say where a row is
        where = partial(on_line, self.label, block.first_line) if plain else partial(self._where, block)
        sheet = Sheet(
            self.label, data.select(wanted).rename_columns(list(names)), where, self._dialect.decimal, block.spreadsheet
        )
        blank = _blank_rows(data)
        if blank is not None and (self._options.numbered or len(wanted) < len(self.names)):  # NA, or unread cells
            blank = ~np.fromiter((any(row.cells) for row in self._whole_rows(block)), bool, len(data))
            if self._options.row_interval and (inner := np.flatnonzero(blank[:-1] & ~blank[1:])).size:
                raise InputError.of(where(int(inner[0])), _EMPTY_STEP)
        return sheet if blank is None else sheet.taken(np.flatnonzero(~blank))

    def _whole_rows(self, block: Block) -> Iterator[Row]:
        rows = rows_of(block.lines(), self.label, block.first_line, self._dialect.separator)
        return (row for row in rows if len(row.cells) == len(self.names))

    def _where(self, block: Block, row: int) -> Place:
        found = next(islice(self._whole_rows(block), row, None), None)
        return on_line(self.label, found.last_line if found else block.first_line, 0)

    def _clock_types(self, clock: str) -> list[pa.DataType]:
        plain = not self._options.date_format and re.fullmatch(_PLAIN_ISO, "".join(self.sample(clock)[:1]))
        return [pa.timestamp("s"), pa.string()] if plain else [pa.string()]

    def _parse(self, block: Block, wanted: list[str], attempts: list[dict[str, pa.DataType]]) -> pa.Table:
        """Read the rows with the first column types that fit."""
        quotes = b'"' in block.data
        if quotes and occurrences(block.data, '"') % 2:
            self._check_rows(block)
        for kinds in attempts:
            try:
                data = self._read(block.data, wanted, kinds, quotes)
            except pa.ArrowInvalid as error:
                fault = str(error).splitlines()[0]
                continue
            if quotes and any(map(_has_line_breaks, data.columns)):  # which two stray quotes can cause
                self._check_rows(block)
            return data
        self._check_rows(block)
        raise InputError(f"can't read {self.label}: {fault}")

    def _read(self, rows: bytes, wanted: list[str], kinds: dict[str, pa.DataType], quotes: bool) -> pa.Table:
        width = len(self.names)
        return pyarrow.csv.read_csv(
            pa.BufferReader(rows or b"\n"),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=max(1 << 20, 4000 * width)),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator, newlines_in_values=quotes, invalid_row_handler=_skip_blank
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=kinds,
                null_values=NOT_AVAILABLE + self._options.missing_codes,
                decimal_point=self._dialect.decimal or ".",
                include_columns=wanted,
            ),
        )

    def _check_rows(self, block: Block) -> None:
        for row in rows_of(block.lines(), self.label, block.first_line, self._dialect.separator, strict=True):
            if any(row.cells) and len(row.cells) != len(self.names):
                raise InputError.of(
                    Line(self.label, row.last_line),
                    f"there are {len(row.cells)} fields, but the header has "
                    f"{len(self.names)}; mend the line, or see --header and --separator",
                )


def _has_line_breaks(column: pa.ChunkedArray) -> bool:
    texts = (getattr(chunk, "dictionary", chunk) for chunk in column.chunks)
    return any(pc.any(pc.match_substring(text, "\n")).as_py() for text in texts if text.type == pa.string())


def _skip_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip(' \t,;|"\r\n') else "skip"


def _blank_rows(data: pa.Table) -> np.ndarray | None:
    blank = None
    for column in data.itercolumns():
        if pa.types.is_string(column.type) or pa.types.is_dictionary(column.type):
            column = column.cast(pa.string())
            empty = pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))
        else:
            empty = column.is_null()
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return None
    return None if blank is None else np.asarray(blank)
