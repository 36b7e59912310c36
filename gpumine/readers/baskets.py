"""Basket files, one transaction a line: PAMI's, SPMF's and FIMI's."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.assembly import Cells, stacked
from gpumine.clock import Stamps, numbered
from gpumine.errors import InputError, OptionError
from gpumine.readers.columns import unnamed_layout
from gpumine.readers.dates import is_date, is_time_of_day
from gpumine.readers.delimited import DelimitedFile
from gpumine.readers.files import File
from gpumine.readers.options import ReadOptions
from gpumine.readers.times import NUMBER, TimeParser, Where, could_be_timestamp, is_timestamp
from gpumine.readers.tokens import STAMP_LAST, Tokens, tokenize
from gpumine.wording import quoted

_PREAMBLE = re.compile(rb"(?:[ \t]*(?:@[A-Z_]+(?:[= ][^\n]*)?|[#%](?: [^\n]*)?)?\n)*")
_SAMPLE_LINES = 50


class Baskets(NamedTuple):
    stamps: Stamps
    cells: Cells
    where: Where


class BasketReader:
    """Settles what the lines mean on its first input, and holds later ones to that."""

    def __init__(self, options: ReadOptions, notes: list[str]) -> None:
        self._options, self._notes = options, notes
        self._times = TimeParser(options.date_format, decimal_comma=options.decimal == ",")
        self._stamp_fields: int | None = None
        self._separators: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._settled, self._rows = False, 0

    def read(self, files: Sequence[File]) -> Baskets | None:
        """Read some files as one; None if they hold no transaction."""
        files = [file for file in map(self._body, files) if re.search(rb"\S", file.data)]
        if not files:
            return None
        if self._stamp_fields is None:
            self._stamp_fields = self._choose_stamp_fields(files[0])
        parts = [self._tokens(file, self._stamp_fields) for file in files]
        ends = np.cumsum([len(part.lines) for part in parts])
        if not ends[-1]:
            return None

        def where(row: int) -> str:
            index = int(np.searchsorted(ends, row, "right"))
            return f"{files[index].label}, line {files[index].first_line + parts[index].lines[row - ends[index]]}"

        cells = stacked([part.cells for part in parts])
        if self._options.numbered or not self._stamp_fields:
            stamps = numbered(int(ends[-1]), self._rows + 1)
        else:
            stamps = self._times.parse([pa.chunked_array([part.stamps for part in parts])], where)
        if not self._settled and self._options.time is None and self._stamp_fields >= 0:
            self._check_first_field(files[0], stamps, cells, where)
        self._settled, self._rows = True, self._rows + len(stamps)
        return Baskets(stamps, cells._replace(names=self._named(cells.names)), where)

    def _tokens(self, file: File, stamp_fields: int) -> Tokens:
        separator = self._separator(file)
        data = file.data[:].replace(b"\t", b" ") if separator == " " and file.has(b"\t") else file.data
        tokens = tokenize(data, separator, stamp_fields)
        if stamp_fields < 2:
            return tokens
        return tokens._replace(stamps=pc.replace_substring_regex(tokens.stamps, f'[ "]*{separator}[ "]*', " "))

    def _body(self, file: File) -> File:
        """Take off SPMF's @ lines and leading comments, and end every line in \\n."""
        data = file.data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n") if file.has(b"\r") else file.data
        preamble = _PREAMBLE.match(data) if file.first_line == 1 or not self._settled else None
        skipped = preamble[0] if preamble else b""
        named = dict(re.findall(r"@ITEM=([^=\n]+)=(.*)", skipped.decode()))
        uses = Counter(name.strip() for name in named.values())
        for code, name in named.items():  # items that share a name stay apart
            self._aliases[code] = name.strip() if uses[name.strip()] == 1 else f"{name.strip()} ({code})"
        return File(file.label, data[len(skipped) :] if skipped else data, file.first_line + skipped.count(b"\n"))

    def _separator(self, file: File) -> str:
        if file.label in self._separators:
            return self._separators[file.label]
        data = file.data
        if file.has(b"\t") and re.search(rb"\t[ \t]*[^\s]", data):
            separator = "\t"
        elif file.has(b";") and file.has(b","):  # the one on more lines; names and decimals hold commas
            lines = _sample(file)
            separator = max(";,", key=lambda mark: sum(mark in line for line in lines))
        else:
            separator = ";" if file.has(b";") else "," if file.has(b",") else " "
        lines = _sample(file)
        others = [line for line in lines if separator not in line and re.match(rf" *{NUMBER}[ ,;]+[^ ,;]", line)]
        if separator != " " and 2 * len(others) > len(lines):
            line = file.first_line + data[: data.find(separator.encode())].count(b"\n")
            raise InputError(f"{file.label}, line {line} has the separator {separator!r}, but most lines have another")
        if separator != " " or re.search(rb"\S +\S", data):  # lines of one field settle nothing
            self._separators[file.label] = separator
        return separator

    def _choose_stamp_fields(self, file: File) -> int:
        separator, lines, time = self._separator(file), _sample(file), self._options.time
        rows = [
            [field.strip().strip('"') for field in line.strip(" ").split(None if separator == " " else separator)]
            for line in lines
        ]
        if sum("|" in line and is_timestamp(line.rpartition("|")[2].strip()) for line in lines) * 2 > len(lines):
            return STAMP_LAST
        if (time is not None and str(time).lower() not in ("row", "first")) or self._has_header(rows):
            table = DelimitedFile(file, ReadOptions())
            if len(table.names) < 2 and time is None:
                raise InputError(f"{file.label}: {quoted(lines[0])} has no timestamp, unlike the lines below it")
            if len(table.names) < 2:
                raise OptionError(f"{file.label} has no column {time!r}; for baskets give --time row or --time first")
            raise unnamed_layout(table)
        if self._options.numbered:
            return 0
        first = rows[0] if rows else [""]
        if time is None and len(rows) > 2 and len({len(row) for row in rows}) == 1:
            _refuse_table(file, rows)
        if any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", row[0]) for row in rows):
            self._times = TimeParser(self._options.date_format, decimal_comma=True)
        # A date-time may take several fields, as in "1/13/2024 3:00 PM".
        if separator == " " or (len(first) > 1 and is_time_of_day(first[1])):
            for fields in range(min(6, len(first)), 1, -1):
                if ":" in (text := " ".join(first[:fields])) and is_date(text):
                    return fields
        return int(bool(time or self._options.date_format) or any(could_be_timestamp(row[0]) for row in rows))

    def _has_header(self, rows: list[list[str]]) -> bool:
        """Whether a word stands above a column of numbers or dates."""
        if len(rows) < 2:
            return False
        rectangular = len({len(row) for row in rows}) == 1
        if self._options.numbered and not rectangular:
            return False
        for column in range(len(rows[0]) if rectangular and len(rows) > 2 else 1):
            if could_be_timestamp(rows[0][column]) or not could_be_timestamp(rows[-1][column]):
                continue
            stamped = [could_be_timestamp(row[column]) for row in rows]
            words = stamped.index(True)
            if words <= (1 if column else 10) and all(stamped[words:]):
                return True
        return False

    def _check_first_field(self, file: File, stamps: Stamps, cells: Cells, where: Where) -> None:
        """Refuse a first field that could be an item as well as a timestamp."""
        numeric = pc.match_substring_regex(cells.names, f"^{NUMBER}$").to_numpy(zero_copy_only=False)
        if not self._stamp_fields:
            leading = cells.codes[cells.offsets[:-1]]
            if numeric[leading].any():
                row = int(numeric[leading].argmax())
                raise InputError(
                    f"{where(row)} starts with the number {quoted(cells.names[leading[row]])}, and other lines with "
                    "words; give --time row if every field is an item"
                )
            self._notes.append("no timestamps were found, so the rows are numbered from 1")
            return
        self._notes += [] if stamps.clock.dated else ["each line is a transaction, and its first field the timestamp"]
        gaps = np.diff(stamps.ticks)
        clockwise = (gaps >= 0).all() and 2 * (np.count_nonzero(gaps) + 1) >= len(stamps)
        if numeric.all() and not stamps.clock.dated and not clockwise:
            raise InputError(
                f"{file.label}: the first field of each line could be a timestamp or an item; give --time row if it "
                "is an item (as in FIMI files), or --time first if it is the timestamp"
            )

    def _named(self, names: pa.Array) -> pa.Array:
        if not self._aliases and not self._options.missing:
            return pc.if_else(pc.equal(names, ""), None, names)
        kept = [None if self._options.is_missing(name) else self._aliases.get(name, name) for name in names.to_pylist()]
        return pa.array(kept, pa.string())


def _refuse_table(file: File, rows: list[list[str]]) -> None:
    """Refuse lines of equal length that are more likely a table with no header than baskets."""
    columns = list(zip(*rows, strict=True))[:8]
    stamped = [all(map(could_be_timestamp, column)) for column in columns]
    dated = [at for at, column in enumerate(columns) if stamped[at] and all(map(is_date, column))]
    shaped = len(columns) in (3, 4) and stamped[:3] == [True, True, False]
    if shaped and all(len(row[1]) >= len(row[0]) > 5 for row in rows):
        raise InputError(f"{file.label} looks like intervals; give --intervals, or --time first if it holds baskets")
    if dated and dated[0]:
        raise InputError(
            f"{file.label} looks like a table with dates in column {dated[0] + 1}; put a line of column names above "
            "it, or give --time first if it holds baskets"
        )


def _sample(file: File) -> list[str]:
    lines = file.data[: 1 << 16].decode(errors="ignore").split("\n")
    whole = lines[:-1] if len(file.data) > 1 << 16 and len(lines) > 1 else lines
    return [line for line in whole if line.strip(" \t,;")][:_SAMPLE_LINES]
