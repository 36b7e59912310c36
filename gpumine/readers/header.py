"""Finding a text table's delimiter and its header, from the lines at its top."""

import csv
from collections import Counter

from gpumine.readers.files import File
from gpumine.readers.numbers import NOT_AVAILABLE
from gpumine.readers.options import ReadOptions
from gpumine.readers.times import could_be_timestamp

SAMPLE_CELLS = 1000
_SAMPLE_ROWS = 40


def leading_lines(file: File) -> list[str]:
    lines, cells = [], 0
    for line in file.text():
        lines.append(line)
        cells += len(line) // 8
        if len(lines) > (_SAMPLE_ROWS if cells < SAMPLE_CELLS else 6) and line.strip(" \t,;\r\n"):
            break
    return lines


def find_delimiter(lines: list[str], options: ReadOptions) -> str:
    """Give the mark that splits most lines alike. Spaces do if none does and they part the columns that are named."""
    delimiter = max("\t;,|", key=lambda mark: _fit(lines, mark))
    words = "".join(lines[:1]).casefold().split()
    asked = {str(options.item).casefold(), *str(options.time).casefold().split(",")} - {"row", "none"}
    return " " if len(words) > 1 and asked and asked <= set(words) and not _fit(lines, delimiter) else delimiter


def _fit(lines: list[str], delimiter: str) -> int:
    """Count the lines that a delimiter splits into the usual number of fields, if that is over one."""
    try:
        widths = Counter(map(len, csv.reader((line for line in lines if delimiter in line), delimiter=delimiter)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def usual_width(rows: list[list[str]]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def find_header(rows: list[list[str]], named: set[str]) -> int:
    """Give the header's index among rows that aren't blank. `named` has columns that it should name."""
    width = usual_width(rows)
    body = [row for row in rows if len(row) == width][-4:]
    used = [column for column in range(width) if any(row[column] for row in body)]
    wide = [index for index, row in enumerate(rows) if 2 * sum(map(bool, row)) > len(used)]  # unlike a title
    for index in wide if named else ():
        if named <= {cell.casefold() for cell in rows[index]}:
            return index

    # The last row with only words over the numbers and dates; then the first with any; then the first.
    typed = [
        column for column in used[:20] if 2 * sum(could_be_timestamp(row[column]) for row in body[-3:]) > len(body[-3:])
    ]
    typed = typed or [column for column in used[:20] if could_be_timestamp(body[-1][column])]
    only_words, any_words, data_rows = [], [], 0
    for index in wide if typed else ():
        cells = [cell for column, cell in enumerate(rows[index]) if column in typed and cell not in NOT_AVAILABLE]
        values = sum(map(could_be_timestamp, cells))
        data_rows = data_rows + 1 if values == len(cells) else 0
        if data_rows > 1:  # one alone may be a line such as "Exported,2024-02-01"
            break
        if values < len(cells):
            any_words.append(index)
            if not values:
                only_words.append(index)
    if only_words:
        return max(reversed(only_words), key=lambda index: sum(map(bool, rows[index])))
    numbered = wide and wide[0] not in any_words  # its names are numbers, or the first row is data
    return any_words[0] if any_words and not numbered else next((i for i in wide if len(rows[i]) >= len(used)), 0)
