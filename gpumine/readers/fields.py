"""What the fields of a basket file are: their separator, and how many spell the timestamp."""

import re

from gpumine.errors import InputError, OptionError
from gpumine.readers.advice import unnamed_layout
from gpumine.readers.dates import is_date, is_time_of_day
from gpumine.readers.delimited import DelimitedFile
from gpumine.readers.files import File
from gpumine.readers.options import ReadOptions
from gpumine.readers.ticks import NUMBER
from gpumine.readers.times import could_be_timestamp, is_timestamp
from gpumine.readers.tokens import STAMP_LAST
from gpumine.wording import quoted

_SAMPLE_LINES = 50


def find_separator(file: File) -> str:
    data, lines = file.data, _sample(file)
    if file.has(b"\t") and re.search(rb"\t[ \t]*[^\s]", data):
        separator = "\t"
    else:  # the one on more lines; names and decimals hold commas
        marks = [mark for mark in ";," if file.has(mark.encode())]
        separator = max(marks, key=lambda mark: sum(mark in line for line in lines), default=" ")
    others = [line for line in lines if separator not in line and re.match(rf" *{NUMBER}[ ,;]+[^ ,;]", line)]
    if separator != " " and 2 * len(others) > len(lines):
        line = file.first_line + data[: data.find(separator.encode())].count(b"\n")
        raise InputError(f"{file.label}, line {line} has the separator {separator!r}, but most lines have another")
    return separator


def find_stamp_fields(file: File, separator: str, options: ReadOptions) -> tuple[int, bool]:
    """Count the leading fields that are a line's timestamp, and say whether that has a decimal comma."""
    lines, time = _sample(file), options.time
    if sum("|" in line and is_timestamp(line.rpartition("|")[2].strip()) for line in lines) * 2 > len(lines):
        return STAMP_LAST, False
    split = (line.strip(" ").split(None if separator == " " else separator) for line in lines)
    rows = [[field.strip().strip('"') for field in fields] for fields in split]
    if (time is not None and str(time).lower() not in ("row", "first")) or _has_header(rows, options.numbered):
        table = DelimitedFile(file, ReadOptions())
        if len(table.names) > 1:
            raise unnamed_layout(table)
        if time is None:
            raise InputError(f"{file.label}: {quoted(lines[0])} has no timestamp, unlike the lines below it")
        raise OptionError(f"{file.label} has no column {time!r}; for baskets give --time row or --time first")
    if options.numbered:
        return 0, False
    if time is None and len(rows) > 2 and len({len(row) for row in rows}) == 1:
        _refuse_table(file, rows)
    decimal_comma = any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", row[0]) for row in rows)
    first = rows[0] if rows else [""]
    # A date-time may take several fields, as in "1/13/2024 3:00 PM".
    if separator == " " or (len(first) > 1 and is_time_of_day(first[1])):
        for fields in range(min(6, len(first)), 1, -1):
            if ":" in (text := " ".join(first[:fields])) and is_date(text):
                return fields, decimal_comma
    stamped = time or options.date_format or any(could_be_timestamp(row[0]) for row in rows)
    return int(bool(stamped)), decimal_comma


def _has_header(rows: list[list[str]], numbered: bool) -> bool:
    """Whether a word stands above a column of numbers or dates."""
    if len(rows) < 2:
        return False
    rectangular = len({len(row) for row in rows}) == 1
    if numbered and not rectangular:
        return False
    for column in range(len(rows[0]) if rectangular and len(rows) > 2 else 1):
        if could_be_timestamp(rows[0][column]) or not could_be_timestamp(rows[-1][column]):
            continue
        stamped = [could_be_timestamp(row[column]) for row in rows]
        words = stamped.index(True)
        if words <= (1 if column else 10) and all(stamped[words:]):
            return True
    return False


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
