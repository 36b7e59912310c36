"""Basket files, one transaction a line: PAMI's, SPMF's and FIMI's."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists, stacked
from gpumine.data.clock import Stamps, numbered
from gpumine.data.names import canonical, canonical_names
from gpumine.data.timestamps.parser import TimeParser, Where
from gpumine.data.timestamps.ticks import NUMBER
from gpumine.errors import AmbiguousInput, InputError, Line, OptionError, Place
from gpumine.messages import counted, listed, quoted
from gpumine.readers.options import ReadOptions
from gpumine.readers.text.fields import LineShape, check_separator, find_separator, line_shape
from gpumine.readers.text.lines import Block, from_line
from gpumine.readers.text.tokens import Tokens, tokenize

_CELL_ERROR = rb"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"  # a spreadsheet's, which starts no comment
_REMARK = re.compile(rb"(?m)^[ \t]*(?!%b)[#%%@].*" % _CELL_ERROR)
_PLAIN_REMARK = re.compile(rb"(?m)^[ \t]*(?:@[A-Z_]+(?:[= ].*)?|[#%](?: .*)?)$")  # which no item starts like
_WRAPPED = re.compile(rb'(?:(?:"[^"\n]*"|\{[^{}\n]*\})?\n)*')  # each whole basket in quotes or braces
_HEADING = re.compile(r"(?i)t?id|(transaction|basket|order)s?[ _]?(id|no)?|(item|product)s?[ _]?\d*")
_PADDING = pa.array(["NA", "NaN", "nan", "N/A", "#N/A", "NULL", "null", "None"])


class Baskets(NamedTuple):
    stamps: Stamps
    cells: ItemLists
    where: Where


class BasketReader:
    """Settles what the lines mean on its first input, and holds later ones to that."""

    def __init__(self, options: ReadOptions, notes: list[str]) -> None:
        self._options, self._notes = options, notes
        self._times = TimeParser()
        self._shape: LineShape | None = None
        self._separators: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._numbers_lead: bool | None = None  # whether lines start with a digit
        self._wrapped: bool | None = None
        self._settled, self._rows = False, 0

    def read(self, blocks: Iterable[Block]) -> Baskets | None:
        """Read some blocks as one; None if they hold no transaction."""
        labels, parts = [], []
        for block in map(self._body, blocks):
            if re.search(rb"[^\s,;]", block.data):
                labels.append(block.label)
                parts.append(self._tokens(block))
        ends = np.cumsum([len(part.lines) for part in parts])
        if not parts or not ends[-1]:
            return None
        assert self._shape is not None
        lines = np.concatenate([part.lines for part in parts])

        def where(row: int) -> Place:
            return Line(labels[int(np.searchsorted(ends, row, "right"))], int(lines[row]))

        cells = stacked([part.cells for part in parts])
        if self._options.numbered or not self._shape.stamp_fields:
            stamps = numbered(len(lines), self._rows + 1)
        else:
            stamps = self._times.parse([pa.chunked_array([part.stamps for part in parts])], where)
        if not self._settled:
            self._check_meaning(labels[0], Baskets(stamps, cells, where), self._shape)
        self._settled, self._rows = True, self._rows + len(stamps)
        return Baskets(stamps, cells._replace(names=self._named(cells.names, self._shape)), where)

    def _tokens(self, block: Block) -> Tokens:
        separator = self._separator(block)
        if self._shape is None:
            self._shape = line_shape(block, separator, self._options)
            comma = self._shape.decimal_comma or self._options.decimal == ","
            self._times = TimeParser(self._options.date_format, comma, block.spreadsheet)
            if self._options.by is not None:
                raise OptionError("--by needs a table, and an option that says what its items are, such as --item")
            if self._options.columns is not None or self._options.exclude is not None:
                raise OptionError(f"{block.label} holds baskets, which have no columns to choose or exclude")
        data = block.data.replace(b"\t", b" ") if separator == " " and b"\t" in block.data else block.data
        tokens = tokenize(data, separator, self._shape.stamp_fields)
        tokens = tokens._replace(lines=tokens.lines + block.first_line)
        if self._shape.stamp_fields < 2:
            return tokens
        return tokens._replace(stamps=pc.replace_substring_regex(tokens.stamps, f'[ "]*[{separator}][ "]*', " "))

    def _body(self, block: Block) -> Block:
        """End every line in \\n, and blank out comments and SPMF's @ lines."""
        if self._options.header_lines:
            block = from_line(block, self._options.header_lines[1] + 1)
        data = block.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block.data else block.data
        if self._numbers_lead is None and (line := re.search(rb"(?m)^[ \t]*([^#%@\s])", data)):
            self._numbers_lead = line[1].isdigit()
        if end := max(data.rfind(mark) for mark in (b"#", b"%", b"@")) + 1:
            end = data.find(b"\n", end) + 1 or len(data)
            self._add_aliases(dict(re.findall(r"(?m)^@ITEM=([^=\n]+)=(.*)", data[:end].decode())))
            kept, skipped = (_REMARK if self._numbers_lead else _PLAIN_REMARK).subn(b"", data[:end])
            data = kept + data[end:]
            if skipped and not (self._numbers_lead or self._settled):
                self._notes.append(f"skipped {counted(skipped, 'line')} of {block.label} as comments")
        if self._wrapped is None and data.strip():
            self._wrapped = bool(_WRAPPED.fullmatch(data[: data.rfind(b"\n", 0, 4096) + 1] or data)) and b"," in data
        return replace(block, data=data.translate(None, b'"{}') if self._wrapped else data)

    def _add_aliases(self, named: dict[str, str]) -> None:
        names = {code: canonical(name.strip()) for code, name in named.items() if code not in self._aliases}
        uses = Counter([*names.values(), *self._aliases.values()]) if names else Counter()
        for code, name in names.items():  # items that share a name stay apart
            self._aliases[code] = name if uses[name] == 1 else f"{name} ({code})"

    def _separator(self, block: Block) -> str:
        if self._options.delimiter:
            return str(self._options.delimiter)
        if block.label in self._separators:
            check_separator(block, self._separators[block.label])
        elif separator := "\t" if block.spreadsheet else find_separator(block):
            self._separators[block.label] = separator
        return self._separators.get(block.label, "\t")

    def _check_meaning(self, label: str, baskets: Baskets, shape: LineShape) -> None:
        if not shape.stamp_fields and self._options.header is None:
            _refuse_header_of_words(baskets, shape.rectangular)
        if self._options.time is not None or shape.stamp_fields < 0:
            return
        stamps, cells, where = baskets
        if not shape.stamp_fields:
            numeric = pc.match_substring_regex(cells.names, f"^{NUMBER}$").to_numpy(zero_copy_only=False)
            leading = cells.codes[cells.offsets[:-1]]
            if numeric[leading].any():
                row, worded = int(numeric[leading].argmax()), int(numeric[leading].argmin())
                raise InputError(
                    f"{where(row)} starts with the number {quoted(cells.names[leading[row]])}, but "
                    f"{where(worded)} with {quoted(cells.names[leading[worded]])}; mend that line, skip a title with "
                    "--header LINE, or give --time row if every field is an item"
                )
            self._notes.append("no timestamps were found, so the rows are numbered from 1")
        elif not stamps.clock.dated:
            _refuse_doubtful_clock(label, stamps, cells.names)
            self._notes.append("each line is a transaction, and its first field the timestamp")

    def _named(self, names: pa.Array, shape: LineShape) -> pa.Array:
        names = canonical_names(names)
        absent = pc.equal(names, "")
        if shape.rectangular and not shape.stamp_fields:
            absent = pc.or_(absent, pc.is_in(names, _PADDING.cast(names.type)))
        names = self._options.without_missing(pc.if_else(absent, None, names))
        if not self._aliases:
            return names
        return pa.array([self._aliases.get(name, name) for name in names.to_pylist()], pa.string())


def _refuse_doubtful_clock(label: str, stamps: Stamps, names: pa.Array) -> None:
    """A leading number is the time if it runs as a clock does, or if no item looks like it."""
    gaps = np.diff(stamps.ticks)
    in_order = bool((gaps >= 0).all())
    ticking = in_order and 2 * (np.count_nonzero(gaps) + 1) >= len(stamps)
    alike = pc.match_substring_regex(names, rf"^(?:{NUMBER}|\d{{3,}}\w?\w?)$")
    if not ticking and (pc.all(alike) if in_order else pc.any(alike)).as_py() is not False:
        raise AmbiguousInput(
            f"{label}: the first field of each line could be a timestamp or an item; give --time row if it is an "
            "item (as in FIMI files), or --time first if it is the timestamp"
        )


def _refuse_header_of_words(baskets: Baskets, rectangular: bool) -> None:
    """Refuse a first line none of whose words comes again, if they sound like headings or most other words do."""
    _, (offsets, codes, names, _), where = baskets
    first = codes[: offsets[1]]
    headings = bool(len(first)) and all(map(_HEADING.fullmatch, names.take(first[:20]).to_pylist()))
    if not headings and not (rectangular and len(first) > 1 and len(offsets) > 4):
        return
    counts = np.bincount(codes)
    if (counts[first] == 1).all() and (headings or (counts[codes[len(first) :]] > 1).mean() > 0.75):
        line = cast(Line, where(0)).number
        raise InputError(
            f"{where(0)} looks like a header ({listed(names.take(first).to_pylist(), 4)}); give --records or "
            f"--item for a table, --header {line} to skip it above baskets, or --header none if it is a basket"
        )
