"""CSV and its kin as people save them. Python's `csv` finds the shape, and Arrow reads the rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpumine.errors import InputError
from gpumine.readers.files import File
from gpumine.readers.header import find_header, usual_width
from gpumine.readers.numbers import NOT_AVAILABLE, decimal_mark
from gpumine.readers.options import ReadOptions
from gpumine.readers.table import Sheet, tidy_names
from gpumine.readers.times import could_be_timestamp

_SAMPLE_ROWS = 40
_SAMPLE_CELLS = 1000
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"


class DelimitedFile:
    """A text table. Rows above the header are a title, and blank rows are skipped."""

    in_memory = False
    index: Sequence[str] = ()

    def __init__(self, file: File, options: ReadOptions, names: Sequence[str] | None = None) -> None:
        """With `names`, the file needs no header: its columns get the first of those."""
        self.label, self._options = file.label, options
        lines = _leading_lines(file)
        self._delimiter = max("\t;,|", key=lambda delimiter: _fit(lines, delimiter))
        words = "".join(lines[:1]).casefold().split()
        asked = {str(options.item).casefold(), *str(options.time).casefold().split(",")} - {"row", "none"}
        if len(words) > 1 and asked and asked <= set(words) and not _fit(lines, self._delimiter):
            self._delimiter = " "
        rows = [(end, row) for end, row in self._rows(file, lines) if any(row)]
        if not rows:
            raise InputError(f"{file.label} is empty")
        named = {name.casefold() for name in (options.time, options.item, options.value) if isinstance(name, str)}
        at = find_header([row for _, row in rows], named - {"row"})
        end, header = rows[at]
        if names is not None and could_be_timestamp(header[0]):
            end, header, at = rows[at - 1][0] if at else 0, [*names, *[""] * len(header)][: len(header)], at - 1
        body = [row for _, row in rows[at + 1 :]]
        width = usual_width(body or [header])
        if not any(cell for row in (header, *body) for cell in row[min(width, len(header)) :]):
            header = (header + [""] * width)[:width]  # only one of them ends its lines in delimiters
        self.names = tidy_names(header)
        self.note = f"the header of {file.label} is on line {file.first_line + end - 1}" if at > 0 else ""
        self._sample = [row for row in body if len(row) == len(header)]
        self._file, self._start = file, len("".join(lines[:end]).encode())
        self._first_line = file.first_line + end
        self._decimal = options.decimal or self._settle_decimal()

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
        index = {name: str(at) for at, name in enumerate(self.names)}
        wanted = [index[name] for name in names]
        file, body = File(self.label, self._file.data, self._first_line), self._start
        unsettled = self._decimal is None and self._delimiter != "," and self._options.has_readings
        if unsettled and file.has(b",", body) and re.search(rb"[\t;|]-?\d+,\d\d?[\t;|\r\n]", file.data):
            self._decimal = ","  # first seen below the sample, it holds for every column and later block
        quotes = file.has(b'"', body)
        if quotes and np.count_nonzero(np.frombuffer(file.data, np.uint8)[body:] == ord('"')) % 2:
            self._check_rows(file, body)
        # Arrow's threads can number the labels and parse plain ISO times as they go.
        kinds = {index[name]: pa.dictionary(pa.int32(), pa.string()) for name in textual}
        attempts = [kinds | ({index[clock]: pa.string()} if clock else {})]
        if clock and not self._options.date_format and re.fullmatch(_PLAIN_ISO, "".join(self.sample(clock)[:1])):
            attempts.insert(0, kinds | {index[clock]: pa.timestamp("s")})
        for kinds in attempts:
            try:
                data = self._read(pa.py_buffer(file.data)[body:], wanted, kinds, quotes)
                break
            except pa.ArrowInvalid as error:
                if kinds is attempts[-1]:
                    self._check_rows(file, body)
                    raise InputError(f"can't read {self.label}: {str(error).splitlines()[0]}") from None

        if quotes and any(map(_has_line_breaks, data.columns)):  # which two stray quotes can cause
            self._check_rows(file, body)

        def where(row: int) -> str:
            ends = (end for end, cells in self._body_rows(file, body) if len(cells) == len(self.names))
            return f"{self.label}, line {file.first_line - 1 + next(islice(ends, row, None), 0)}"

        sheet = Sheet(data.select(wanted).rename_columns(list(names)), where, self._decimal)
        blank = _blank_rows(data)
        if blank is not None and self._options.numbered:  # a row of NA keeps its number
            full = (any(cells) for _, cells in self._body_rows(file, body) if len(cells) == len(self.names))
            blank = ~np.fromiter(full, bool, len(data))
        return sheet if blank is None else sheet.select(np.flatnonzero(~blank))

    def _read(self, rows: pa.Buffer, wanted: list[str], kinds: dict[str, Any], quotes: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(rows if len(rows) else b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(self.names)))), block_size=max(1 << 20, 2000 * len(self.names))
            ),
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

    def _rows(
        self, file: File, lines: Iterator[str] | list[str], strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number of lines read so far."""
        reader, end = csv.reader(lines, delimiter=self._delimiter, strict=strict), 0
        try:
            for row in reader:
                end = reader.line_num
                yield end, [cell.strip() for cell in row]
        except csv.Error as error:
            raise InputError(f"{self.label}, line {file.first_line + end}: {error}; is a quote left open?") from None

    def _body_rows(self, file: File, start: int, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        return self._rows(file, file.text(start), strict)

    def _check_rows(self, file: File, start: int) -> None:
        for end, row in self._body_rows(file, start, strict=True):
            if any(row) and len(row) != len(self.names):
                raise InputError(
                    f"{self.label}, line {file.first_line - 1 + end}: there are {len(row)} fields, but the header has "
                    f"{len(self.names)}"
                )

    def _settle_decimal(self) -> str | None:
        cells = [cell for row in self._sample for cell in row][:_SAMPLE_CELLS]
        mark = decimal_mark(cells)
        if mark or self._delimiter != ";":
            return mark
        grouped = next((cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell)), None)
        if not grouped or re.search(rb";-?\d+,\d+[;\r\n]", self._file.data):
            return "," if grouped or not re.search(rb";-?\d*\.\d+[;\r\n]", self._file.data) else "."
        if self._options.has_readings:
            raise InputError(
                f"{self.label}: {grouped} could have a decimal point or a thousands point; give --decimal . or "
                "--decimal ,"
            )
        return None


def _leading_lines(file: File) -> list[str]:
    lines, cells = [], 0
    for line in file.text():
        lines.append(line)
        cells += len(line) // 8
        if len(lines) > (_SAMPLE_ROWS if cells < _SAMPLE_CELLS else 6) and line.strip(" \t,;\r\n"):
            break
    return lines


def _fit(lines: list[str], delimiter: str) -> int:
    """Count the lines that a delimiter splits into the usual number of fields, if that is over one."""
    try:
        widths = Counter(map(len, csv.reader((line for line in lines if delimiter in line), delimiter=delimiter)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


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
