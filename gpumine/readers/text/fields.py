"""Recognising a basket file: its separator, the fields that spell a timestamp, and that the rest are names."""

import csv
import re
from itertools import islice
from typing import NamedTuple

from gpumine.data.timestamps.dates import is_date, is_time_of_day
from gpumine.data.timestamps.parser import could_be_timestamp, is_timestamp
from gpumine.data.timestamps.ticks import NUMBER
from gpumine.errors import InputError, OptionError
from gpumine.messages import quoted
from gpumine.readers.columns.advice import unnamed_layout
from gpumine.readers.options import ReadOptions
from gpumine.readers.text.delimited import DelimitedFile
from gpumine.readers.text.lines import Block
from gpumine.readers.text.tokens import STAMP_LAST

_SAMPLE_LINES, _SAMPLE_BYTES = 100, 1 << 16
_MARKS = "\t;, "  # names may hold the later ones
_SPELT = {"\t": "tab", " ": "space", ",": ",", ";": "';'"}
_FEW_WORDS = r"[^\d\s;,][^\s;,]*(?: [^\s;,]+){0,3}"
_FOREIGN = {
    r"(?:^|\s)-1\s+-2$": "a sequence database of SPMF or PAMI, with -1 after each itemset",
    rf"[^:]:{NUMBER}:[-\d.\s,]+(?::\d+)?$": "a utility database of SPMF or PAMI",
    r"(?:\s\d+:[-\d.e]+){2}$": "a LIBSVM file",
    rf"[^\s:]:{NUMBER}(?:[\s,]{NUMBER})+$|\(0?\.\d+\)$": "an uncertain or weighted database of SPMF or PAMI",
}
_NOT_A_NAME = r"""[!-/:-@\[-`{-~]+$|[\[{](?:["']|[^\])}]*$)|.*[:\\]$|.*\||[^(]*\)$|.*\([^)]*$|"[^"]*$|<\w+[ >]"""


class LineShape(NamedTuple):
    stamp_fields: int  # the leading fields that are the timestamp, or STAMP_LAST
    decimal_comma: bool
    rectangular: bool  # every line has as many fields, so short baskets must be padded


def find_separator(block: Block) -> str | None:
    """Choose the mark that parts most lines' fields; None if each has only one."""
    lines = [line for line in _sample(block) if _marks_in(line)] or _lines_with_marks(block)
    lines = [line for line in lines if _marks_in(line) != " " or not is_date(line.strip())]
    for mark in _MARKS:
        lacking = [line for line in lines if mark not in _marks_in(line)]
        having = len(lines) - len(lacking)
        lone_names = all(re.fullmatch(_FEW_WORDS, line.strip()) for line in lacking)  # such as "whole milk"
        if having > len(lacking) or (lone_names and having > max(1, len(lines) / 5)):
            check_separator(block, mark)
            return mark
    if lines:
        check_separator(block, " ")
    return None


def check_separator(block: Block, separator: str) -> None:
    """Refuse a line with a tab or, among spaces, any other mark, which could as well be the true separator."""
    for mark in {"\t": "", " ": "\t;,"}.get(separator, "\t"):
        if stray := mark.encode() in block.data and re.search(rb"\S *%b[ \t;,]*[^\s;,]" % mark.encode(), block.data):
            raise InputError(
                f"{block.where(stray.start())} has the separator {mark!r}, but most lines have another; give "
                f"--separator {_SPELT[separator]} or --separator {_SPELT[mark]}"
            )


def _marks_in(line: str) -> str:
    inner = re.sub(r'"[^"]*"', "x", line).strip(" \t")
    return "".join(mark for mark in _MARKS if mark in inner)


def _lines_with_marks(block: Block) -> list[str]:
    if not any(mark.encode() in block.data for mark in _MARKS):
        return []
    found = re.finditer(rb"(?m)^ *[^\s;,]+[ \t;,]+\S.*", block.data)
    return [line[0].decode() for line in islice(found, _SAMPLE_LINES)]


def line_shape(block: Block, separator: str, options: ReadOptions) -> LineShape:
    """Say what the fields are, or refuse lines that aren't baskets. `--separator` says that they are."""
    lines, time = _sample(block), options.time
    if not options.delimiter:
        _refuse_foreign(block, lines)
    if sum(line.count("|") == 1 and is_timestamp(line.rpartition("|")[2].strip()) for line in lines) * 2 > len(lines):
        return LineShape(STAMP_LAST, False, False)
    rows = [_fields(line, separator) for line in lines] or [[""]]
    rectangular = len({len(row) for row in rows}) == 1
    headed = options.header is None and _has_header(rows, options.numbered, rectangular)
    if headed or (time is not None and str(time).lower() not in ("row", "first")):
        raise _as_table(block, lines[0], options)
    stamp_fields = 0 if options.numbered else _stamp_fields(rows, separator, options)
    if not options.delimiter:
        _refuse_other_text(block, [row[stamp_fields:] for row in rows])
        if rectangular and len(rows) > 2:
            _refuse_table(block, rows, stamp_fields, time)
    decimal_comma = any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", row[0]) for row in rows)
    return LineShape(stamp_fields, decimal_comma, rectangular and len(rows) > 1)


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [field.strip() for field in next(csv.reader([line.strip(" ")[:_SAMPLE_BYTES]], delimiter=separator))]


def _stamp_fields(rows: list[list[str]], separator: str, options: ReadOptions) -> int:
    first = rows[0]
    # A date-time may take several fields, as in "1/13/2024 3:00 PM".
    if separator == " " or (len(first) > 1 and is_time_of_day(first[1])):
        for fields in range(min(6, len(first)), 1, -1):
            if ":" in (text := " ".join(first[:fields])) and is_date(text):
                return fields
    return int(bool(options.time or options.date_format or any(could_be_timestamp(row[0]) for row in rows)))


def _as_table(block: Block, first_line: str, options: ReadOptions) -> Exception:
    table = DelimitedFile(block, ReadOptions(separator=options.delimiter, header=options.header))
    if len(table.names) > 1:
        return unnamed_layout(table)
    if options.time is None or options.numbered:
        return InputError(
            f"{block.label}: {quoted(first_line)} has no timestamp, unlike the lines below it; if it is a title, give "
            f"--header {block.first_line}, and for a column of readings --above, --below or --bins"
        )
    return OptionError(f"{block.label} has no column {options.time!r}; for baskets give --time row or --time first")


def _has_header(rows: list[list[str]], numbered: bool, rectangular: bool) -> bool:
    """Whether a word stands above a column of numbers or dates."""
    if len(rows) < 2 or (numbered and not rectangular):
        return False
    for column in range(min(len(rows[0]), 50) if rectangular and len(rows) > 2 else 1):
        if could_be_timestamp(rows[0][column]) or not could_be_timestamp(rows[-1][column]):
            continue
        stamped = [could_be_timestamp(row[column]) for row in rows]
        words = stamped.index(True)
        if (
            words <= (3 if column else 10)
            and all(stamped[words:])
            and (words == 1 or 2 * words < len(rows) or not column)
        ):
            return True
    return False


def _refuse_foreign(block: Block, lines: list[str]) -> None:
    for pattern, name in _FOREIGN.items():
        if lines and all(re.search(pattern, line.strip()[-200:]) and not _starts_dated(line) for line in lines):
            raise InputError(
                f"{block.label} looks like {name}, which gpumine doesn't read; keep only each line's items, after its "
                "timestamp if it has one"
            )


def _starts_dated(line: str) -> bool:
    return bool(re.match(r'"?(\d{1,4}[-/.]\w+[-/.]\d|[A-Za-z]{3,9},? \w+,? \d)', line))


def _refuse_other_text(block: Block, rows: list[list[str]]) -> None:
    """Refuse logs, code and markup, in which most lines have a field that is no name."""
    odd = [next((field for field in row[:20] if re.match(_NOT_A_NAME, field)), None) for row in rows]
    if 2 * sum(field is not None for field in odd) > len(rows):
        raise InputError(
            f"{block.label} isn't baskets or any other format that gpumine reads: {quoted(next(filter(None, odd)))} is "
            "no item's name. Convert it to CSV, name a table's layout, or give --separator if it does hold baskets"
        )


def _refuse_table(block: Block, rows: list[list[str]], stamp_fields: int, time: object) -> None:
    """Refuse lines of equal length that are more likely a table with no header than baskets."""
    columns = list(zip(*rows, strict=True))[:8]
    stamped = [all(map(could_be_timestamp, column)) for column in columns]
    shaped = len(columns) in (3, 4) and stamped[:3] == [True, True, False]
    if time is None and shaped and all(len(row[1]) >= len(row[0]) > 5 for row in rows):
        raise InputError(f"{block.label} looks like intervals; give --intervals, or --time first if it holds baskets")
    for at, column in enumerate(columns[stamp_fields:], stamp_fields):
        dates = at > 0 and time is None and stamped[at] and all(map(is_date, column))
        decimals = stamped[at] and 2 * sum(bool(re.search(r"\d[.,]\d", cell)) for cell in column) > len(column)
        if dates or (decimals and not is_date(column[0])):
            raise InputError(
                f"{block.label} looks like a table with {'dates' if dates else 'readings'} in column {at + 1}; give a "
                "layout, such as --item or --above, with --header none if it has no header; or --separator for baskets"
            )


def _sample(block: Block) -> list[str]:
    start = re.search(rb"[^\n]", block.data)
    text = block.data[start.start() : start.start() + _SAMPLE_BYTES] if start else b""
    lines = text.decode(errors="ignore").split("\n")
    whole = lines[:-1] if len(text) == _SAMPLE_BYTES and len(lines) > 1 else lines
    return list(islice((line for line in whole if line.strip(" \t,;")), _SAMPLE_LINES))
