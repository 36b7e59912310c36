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
from gpumine.readers.fields import find_separator, find_stamp_fields
from gpumine.readers.files import File
from gpumine.readers.options import ReadOptions
from gpumine.readers.ticks import NUMBER
from gpumine.readers.times import TimeParser, Where
from gpumine.readers.tokens import Tokens, tokenize
from gpumine.wording import quoted

_PREAMBLE = re.compile(rb"(?:[ \t]*(?:@[A-Z_]+(?:[= ][^\n]*)?|[#%](?: [^\n]*)?)?\n)*")


class Baskets(NamedTuple):
    stamps: Stamps
    cells: Cells
    where: Where


class BasketReader:
    """Settles what the lines mean on its first input, and holds later ones to that."""

    def __init__(self, options: ReadOptions, notes: list[str]) -> None:
        self._options, self._notes = options, notes
        self._times = TimeParser()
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
            self._stamp_fields, decimal_comma = find_stamp_fields(files[0], self._separator(files[0]), self._options)
            self._times = TimeParser(self._options.date_format, decimal_comma or self._options.decimal == ",")
            if self._options.columns is not None or self._options.exclude is not None:
                raise OptionError(f"{files[0].label} holds baskets, which have no columns to choose or exclude")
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
        separator = find_separator(file)
        if separator != " " or re.search(rb"\S +\S", file.data):  # lines of one field settle nothing
            self._separators[file.label] = separator
        return separator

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
        if not stamps.clock.dated:
            self._notes.append("each line is a transaction, and its first field the timestamp")
        gaps = np.diff(stamps.ticks)
        clockwise = (gaps >= 0).all() and 2 * (np.count_nonzero(gaps) + 1) >= len(stamps)
        if numeric.all() and not stamps.clock.dated and not clockwise:
            raise InputError(
                f"{file.label}: the first field of each line could be a timestamp or an item; give --time row if it "
                "is an item (as in FIMI files), or --time first if it is the timestamp"
            )

    def _named(self, names: pa.Array) -> pa.Array:
        names = self._options.without_missing(pc.if_else(pc.equal(names, ""), None, names))
        if not self._aliases:
            return names
        return pa.array([self._aliases.get(name, name) for name in names.to_pylist()], pa.string())
