"""CSV and its kin as people save them. Python's `csv` finds the shape, and Arrow reads the rows."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpumine.errors import InputError
from gpumine.readers.decimals import mark_of_table, shows_comma
from gpumine.readers.files import File
from gpumine.readers.header import SAMPLE_CELLS, find_delimiter, find_header, leading_lines, usual_width
from gpumine.readers.numbers import NOT_AVAILABLE
from gpumine.readers.options import ReadOptions
from gpumine.readers.table import Sheet, tidy_names
from gpumine.readers.times import could_be_timestamp

_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"


class DelimitedFile:
    """A text table. Rows above the header are a title, and blank rows are skipped."""

    in_memory = False
    index: Sequence[str] = ()

    def __init__(self, file: File, options: ReadOptions, names: Sequence[str] | None = None) -> None:
        """With `names`, the file needs no header: its columns get the first of those."""
        self.label, self._options = file.label, options
        lines = leading_lines(file)
        self._delimiter = find_delimiter(lines, options)
        rows = [(end, row) for end, row in self._rows(lines, file.first_line) if any(row)]
        if not rows:
            raise InputError(f"{file.label} is empty")
        named = {name.casefold() for name in (options.time, options.item, options.value) if isinstance(name, str)}
        at = find_header([row for _, row in rows], named - {"row"})
        end, header = rows[at]
        if names is not None and could_be_timestamp(header[0]):
            end, at = rows[at - 1][0] if at else 0, at - 1
            header = [*names, *[""] * len(header)][: len(header)]
        body = [row for _, row in rows[at + 1 :]]
        width = usual_width(body or [header])
        if not any(cell for row in (header, *body) for cell in row[min(width, len(header)) :]):
            header = (header + [""] * width)[:width]  # only one of them ends its lines in delimiters
        self.names = tidy_names(header)
        self.note = f"the header of {file.label} is on line {file.first_line + end - 1}" if at > 0 else ""
        self._sample = [row for row in body if len(row) == len(header)]
        self._file, self._start = file, len("".join(lines[:end]).encode())
        self._first_line = file.first_line + end
        cells = [cell for row in self._sample for cell in row][:SAMPLE_CELLS]
        self._decimal = options.decimal or mark_of_table(file, self._delimiter, cells, options.has_readings)

    def body(self) -> File:
        return File(self.label, self._file.data[self._start :], self._first_line)

    def resume(self, file: File) -> None:
        """Make `load` read further rows of the same table."""
        self._file, self._start, self._first_line = file, 0, file.first_line

    def sample(self, name: str) -> list[str]:
        index = self.names.index(name)
        return [row[index] for row in self._sample[:8] if row[index]]

    def samples(self) -> Iterator[tuple[str, list[str]]]:
        columns = zip(*self._sample[:8], strict=True) if self._sample else [()] * len(self.names)
        return ((name, list(filter(None, cells))) for name, cells in zip(self.names, columns, strict=True))

    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        file, start = File(self.label, self._file.data, self._first_line), self._start
        if self._decimal is None and self._options.has_readings and shows_comma(file, self._delimiter, start):
            self._decimal = ","  # first seen below the sample, it holds for every column and later block
        index = {name: str(at) for at, name in enumerate(self.names)}
        wanted = [index[name] for name in names]
        # Arrow's threads can number the labels and parse plain ISO times as they go.
        labels = {index[name]: pa.dictionary(pa.int32(), pa.string()) for name in textual}
        attempts = [labels | {index[clock]: kind} for kind in self._clock_types(clock)] if clock else [labels]
        data = self._parse(file, start, wanted, attempts)

        def whole_rows() -> Iterator[tuple[int, list[str]]]:
            rows = self._rows(file.text(start), file.first_line)
            return ((end, cells) for end, cells in rows if len(cells) == len(self.names))

        def where(row: int) -> str:
            end, _ = next(islice(whole_rows(), row, None), (0, None))
            return f"{self.label}, line {file.first_line - 1 + end}"

        sheet, blank = Sheet(data.select(wanted).rename_columns(list(names)), where, self._decimal), _blank_rows(data)
        if blank is not None and self._options.numbered:  # a row of NA keeps its number
            blank = ~np.fromiter((any(cells) for _, cells in whole_rows()), bool, len(data))
        return sheet if blank is None else sheet.select(np.flatnonzero(~blank))

    def _clock_types(self, clock: str) -> list[pa.DataType]:
        plain = not self._options.date_format and re.fullmatch(_PLAIN_ISO, "".join(self.sample(clock)[:1]))
        return [pa.timestamp("s"), pa.string()] if plain else [pa.string()]

    def _parse(self, file: File, start: int, wanted: list[str], attempts: list[dict[str, Any]]) -> pa.Table:
        """Read the rows with the first column types that fit. Python's `csv` finds the line of any fault."""
        quotes = file.has(b'"', start)
        if quotes and np.count_nonzero(np.frombuffer(file.data, np.uint8)[start:] == ord('"')) % 2:
            self._check_rows(file, start)
        for kinds in attempts:
            try:
                data = self._read(pa.py_buffer(file.data)[start:], wanted, kinds, quotes)
            except pa.ArrowInvalid as error:
                fault = str(error).splitlines()[0]
                continue
            if quotes and any(map(_has_line_breaks, data.columns)):  # which two stray quotes can cause
                self._check_rows(file, start)
            return data
        self._check_rows(file, start)
        raise InputError(f"can't read {self.label}: {fault}")

    def _read(self, rows: pa.Buffer, wanted: list[str], kinds: dict[str, Any], quotes: bool) -> pa.Table:
        width = len(self.names)
        return pyarrow.csv.read_csv(
            pa.BufferReader(rows if len(rows) else b"\n"),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=max(1 << 20, 2000 * width)),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=quotes, invalid_row_handler=_skip_blank
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=kinds,
                null_values=NOT_AVAILABLE + self._options.missing,
                decimal_point=self._decimal or ".",
                include_columns=[] if self._options.numbered else wanted,
            ),
        )

    def _rows(self, lines: Iterable[str], first_line: int, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number of lines read so far."""
        reader, end = csv.reader(lines, delimiter=self._delimiter, strict=strict), 0
        try:
            for row in reader:
                end = reader.line_num
                yield end, [cell.strip() for cell in row]
        except csv.Error as error:
            raise InputError(f"{self.label}, line {first_line + end}: {error}; is a quote left open?") from None

    def _check_rows(self, file: File, start: int) -> None:
        for end, row in self._rows(file.text(start), file.first_line, strict=True):
            if any(row) and len(row) != len(self.names):
                problem = f"there are {len(row)} fields, but the header has {len(self.names)}"
                raise InputError(f"{self.label}, line {file.first_line - 1 + end}: {problem}")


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
