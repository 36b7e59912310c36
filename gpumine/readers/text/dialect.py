"""How a text table is written: its separator, its header and its decimal mark. They are settled here alone."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.timestamps.parser import could_be_timestamp
from gpumine.errors import AmbiguousInput, InputError, Line
from gpumine.readers.columns.numbers import NOT_AVAILABLE, decimal_mark, only_with
from gpumine.readers.columns.table import SAMPLE_ROWS, tidy_names
from gpumine.readers.options import ReadOptions
from gpumine.readers.text.header import HeaderSearch, Row, usual_width
from gpumine.readers.text.lines import Block, from_line

_SAMPLE_LINES, _SAMPLE_BYTES, _FEWEST_LINES = 120, 1 << 14, 8
_LAST_LINES = 20  # of the sample, which lie below any title


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    body_line: int  # the first below the header
    decimal: str | None  # None until a number shows it
    sample: list[list[str]]  # the first rows
    note: str


def settle(block: Block, options: ReadOptions, names: Sequence[str] | None = None) -> Dialect:
    """Settle a dialect on a file's first lines. With `names`, it needs no header, and its columns get those."""
    first_line, lines = _sample_lines(from_line(block, options.header_lines[0]) if options.header_lines else block)
    separator = options.delimiter or _separator(lines, options)
    rows = [row for row in rows_of(lines, block.label, first_line, separator) if any(row.cells)]
    if not rows:
        raise InputError(f"{block.label} is empty" + (f" from line {first_line} on" if options.header_lines else ""))
    header, body_line = _header(block.label, rows, options, names)
    body = [row for row in rows if row.line >= body_line]
    width = usual_width(body or [header])
    cells = header.cells
    if body and len(cells) == width - 1 and all(lines[row.line - first_line][0] == '"' for row in (header, *body)):
        cells = ["", *cells]  # R gives the column of row names no name
    if not any(cell for row in (cells, *(row.cells for row in body)) for cell in row[min(width, len(cells)) :]):
        cells = (cells + [""] * width)[:width]  # only one of them ends its lines in separators
    sample = [row.cells for row in body if len(row.cells) == len(cells)][:SAMPLE_ROWS]
    note = f"the header of {block.label} is on line {header.line}" if rows[0].line < header.line else ""
    if any(header.line < row.line < body_line for row in rows):
        note = f"{block.label} has its header on line {header.line}, and its rows from line {body_line}"
    decimal = options.decimal or decimal_mark(islice((cell for row in sample for cell in row), 200))
    return Dialect(
        separator, tidy_names([re.sub(r"^# +(?=\S)", "", cells[0]), *cells[1:]]), body_line, decimal, sample, note
    )


def with_decimal(dialect: Dialect, block: Block) -> Dialect:
    """Settle the decimal mark on the first block that shows it, or refuse numbers that depend on it."""
    if dialect.decimal:
        return dialect
    for mark in ",.":
        possible = mark.encode() in block.data and (mark != dialect.separator or b'"' in block.data)
        if possible and _has_field(block, dialect.separator, only_with(mark), quoted=mark == dialect.separator):
            return replace(dialect, decimal=mark)
    if dialect.separator != ";":
        return dialect
    # Semicolons suggest a decimal comma. So 1,250 is a little over one, and 1.250 could be either.
    if doubtful := b"." in block.data and re.search(rb"(?m)(?:^|;)(-?[1-9]\d{0,2}\.\d{3})(?:[;\r]|$)", block.data):
        raise AmbiguousInput.of(
            block.where(doubtful.start(1)),
            f"{doubtful[1].decode()} could have a decimal point or a thousands point; give --decimal . or --decimal ,",
        )
    return replace(dialect, decimal=",") if _has_field(block, ";", r"-?\d+,\d+") else dialect


def _has_field(block: Block, separator: str, pattern: str, quoted: bool = False) -> bool:
    quote, edge = '"' if quoted else '"?', re.escape(separator)
    field = rf"(?m)(?:^|{edge}) *{quote}(?:{pattern}){quote} *(?:{edge}|\r|$)"
    return bool(pc.match_substring_regex(pa.scalar(block.data, pa.large_string()), field).as_py())


def rows_of(lines: Iterable[str], label: str, first_line: int, separator: str, strict: bool = False) -> Iterator[Row]:
    reader, done = csv.reader(lines, delimiter=separator, strict=strict), 0
    try:
        for cells in reader:
            yield Row(first_line + done, first_line + reader.line_num - 1, [cell.strip() for cell in cells])
            done = reader.line_num
    except csv.Error as error:
        raise InputError.of(Line(label, first_line + done), f"{error}; is a quote left open?") from None


def _sample_lines(block: Block) -> tuple[int, list[str]]:
    """Give the first lines, and the number of the first. Of leading comments, only the last few could be a header."""
    comments = re.match(rb"(?:#.*\n)*", block.data)
    skipped = max(0, comments[0].count(b"\n") - 3) if comments else 0
    lines, size, beyond = list[str](), 0, 0
    for line in islice(block.lines(), skipped, None):
        lines.append(line)
        size += len(line)
        beyond += size > _SAMPLE_BYTES or len(lines) > _SAMPLE_LINES
        if beyond >= _FEWEST_LINES and line.strip(" \t,;\r\n"):
            break
    return block.first_line + skipped, lines


def _separator(lines: list[str], options: ReadOptions) -> str:
    """Choose the mark that splits most rows alike. A decimal comma does so too, but leaves fewer whole numbers."""
    last = [line for line in lines if line.strip()][-_LAST_LINES:]
    splitting = [mark for mark in "\t;,|" if 2 * _alike(last, mark) >= len(last) > 0]
    if not splitting:
        words = {word for line in lines[:1] for word in line.casefold().replace('"', "").split()}
        named = _named_columns(options)
        spaced = (
            named <= words
            if named
            else _alike(lines, " ") >= len(lines) - "".join(lines).startswith('"') and _value_share(last[-1:], " ") > 0
        )
        return " " if len(words) > 1 and spaced else max("\t;,|", key=lambda mark: _alike(lines, mark))
    if len(splitting) == 1 or splitting[0] == "\t":
        return splitting[0]
    return max(splitting, key=lambda mark: (_value_share(last[-1:], mark), _alike(lines, mark)))


def _alike(lines: list[str], mark: str) -> int:
    """Count the lines that a mark splits into the usual number of fields, if that is over one."""
    try:
        widths = Counter(map(len, csv.reader((line for line in lines if mark in line), delimiter=mark)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _value_share(lines: list[str], mark: str) -> float:
    """Give the share of some lines' text that a mark cuts into numbers and dates."""
    cells = [cell.strip(' "\r\n') for line in lines for cell in line.split(mark, 20)[:20]]
    return sum(len(cell) for cell in cells if could_be_timestamp(cell)) / max(1, sum(map(len, cells)))


def _named_columns(options: ReadOptions) -> set[str]:
    times = options.time.split(",") if isinstance(options.time, str) else []
    return ({name.casefold() for name in times} | options.role_columns) - {"row", "first"}


def _header(label: str, rows: list[Row], options: ReadOptions, names: Sequence[str] | None) -> tuple[Row, int]:
    """Give the header, made up if there is none, and the line on which the data starts."""
    if options.header_lines:
        return rows[0], max(rows[0].last_line, options.header_lines[1]) + 1
    width = usual_width(rows)
    first = next(row for row in rows if len(row.cells) == width)
    if names is not None and could_be_timestamp(first.cells[0]):
        return Row(0, 0, [*names, *[""] * width][:width]), first.line
    if options.headerless:
        return Row(0, 0, [str(column + 1) for column in range(width)]), rows[0].line
    header, last = HeaderSearch(label, rows, {*NOT_AVAILABLE, *options.missing_codes}).find(_named_columns(options))
    return header, last.last_line + 1
