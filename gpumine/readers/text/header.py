"""Which of a text table's first rows names the columns."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from gpumine.data.timestamps.dates import is_date
from gpumine.data.timestamps.parser import could_be_timestamp
from gpumine.errors import InputError
from gpumine.messages import listed
from gpumine.readers.columns.clocks import names_a_clock

_COLUMNS_TRIED = 20
_UNIT = re.compile(
    r"[\[(].*[\])]|[%°-]\w?|deg\w*|[\wµ]{1,4}/\w{1,3}(\^?[23])?|[mck]?m|m?s|[km]?g|[km]?(v|wh?|hz)|[hk]?pa|m?bar|pp[mb]",
    re.I,
)


class Row(NamedTuple):
    """A row that isn't blank, with the numbers of its first and last lines."""

    line: int
    last_line: int
    cells: list[str]


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows[-20:])).most_common(1)[0][0]


class HeaderSearch:
    """The header is a row of words over the columns that hold numbers or dates.

    Rows above it are a title, and rows of words under it are units. `missing` has the cells that say nothing.
    """

    def __init__(self, label: str, rows: list[Row], missing: Collection[str]) -> None:
        self._label, self._rows, self._missing = label, rows, missing
        self._width = usual_width(rows)
        self._body = [row.cells for row in rows if len(row.cells) == self._width][-8:]
        used = [column for column in range(self._width) if any(cells[column] for cells in self._body)]
        self._wide = [row for row in rows if 2 * sum(map(bool, row.cells)) > len(used)] or rows  # unlike a title
        self._typed = [column for column in used[:_COLUMNS_TRIED] if self._holds_values(column)]
        self._dated = [column for column in self._typed if is_date(self._body[-1][column])]
        self._used = used

    def find(self, named: set[str]) -> tuple[Row, Row]:
        """Give the header, and the last row above the data. `named` has columns that it should name."""
        naming = (row for row in self._wide if named and named <= {cell.casefold() for cell in row.cells})
        header = next(naming, None) or self._only_candidate()
        if any(map(is_date, self._over(header, self._dated))):
            raise self._no_header(header)
        last = header
        for row in self._rows[self._rows.index(header) + 1 : -1]:
            if not (self._is_words(row) and (self._is_units(row) or self._has_clock_and_readings(header))):
                break
            last = row
        return header, last

    def _only_candidate(self) -> Row:
        words = self._rows_of_words()
        if not words:
            return self._numeric_header()
        rows = words[:1] + [row for row in words[1:] if not self._is_units(row)]
        rows = [row for row in rows if not row.cells[0].startswith("#")] or rows
        rows = [row for row in rows if self._fits(row)] or [max(rows, key=lambda row: sum(map(bool, row.cells)))]
        rows = [row for row in rows if not self._blank_between(row, rows[-1])]
        clocked = [row for row in rows if any(map(names_a_clock, self._over(row, self._typed)))]
        if len(rows) > 1 and clocked[:1] != rows[:1] and len(clocked) != 1:
            first, last = rows[0].line, rows[-1].line
            raise InputError(
                f"{self._label}: line {first} or line {last} could be the header; give --header {first} or --header "
                f"{last}, or --header {first}:{last} if the lines after the first are units"
            )
        return (clocked or rows)[0]

    def _rows_of_words(self) -> list[Row]:
        """List those above the data, which starts with two rows of values. One may be `Exported,2024-02-01`."""
        words, values = [], 0
        for row in self._wide if self._typed else ():
            cells = self._over(row, self._typed)
            values = values + 1 if len(row.cells) == self._width and all(map(could_be_timestamp, cells)) else 0
            if values > 1:
                break
            if cells and self._is_words(row):
                words.append(row)
        return words

    def _numeric_header(self) -> Row:
        """Take the first full row, unless it is as likely to be data as a list of sensors' numbers."""
        row = next((row for row in self._wide if len(row.cells) >= len(self._used)), self._wide[0])
        names = self._over(row, self._typed)
        if not names or not all(map(could_be_timestamp, names)) or all(map(is_date, names)):
            return row
        below = [cell for each in self._rows if each.line > row.line for cell in self._over(each, self._typed)]
        if not all(name.isdecimal() for name in names) or len(set(names)) < len(names):
            raise self._no_header(row)
        numbers, readings = list(map(int, names)), [int(cell) for cell in below if cell.isdecimal()]
        counting = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        if not (counting or 2 * len(readings) < len(below) or min(numbers) > 2 * max(readings, default=-1)):
            raise self._no_header(row)
        return row

    def _no_header(self, row: Row) -> InputError:
        titled = f". If it holds baskets under a title, give --header {row.line - 1}" if row.line > 1 else ""
        return InputError(
            f"{self._label} has no header: line {row.line} starts {listed(row.cells, 3)}. Give --header none to call "
            f"the columns 1, 2 and so on, or --header {row.line} if those are their names{titled}"
        )

    def _holds_values(self, column: int) -> bool:
        cells = [cells[column] for cells in self._body[-3:] if cells[column] not in self._missing]
        return bool(cells) and (could_be_timestamp(cells[-1]) or 2 * sum(map(could_be_timestamp, cells)) > len(cells))

    def _over(self, row: Row, columns: list[int]) -> list[str]:
        cells = (row.cells[column] for column in columns if column < len(row.cells))
        return [cell for cell in cells if cell not in self._missing]

    def _is_words(self, row: Row) -> bool:
        cells = self._over(row, self._typed)
        return bool(cells) and not any(map(could_be_timestamp, cells))

    def _is_units(self, row: Row) -> bool:
        cells = self._over(row, [column for column in self._typed if column not in self._dated])
        return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)

    def _has_clock_and_readings(self, header: Row) -> bool:
        """If so, a row with neither a time nor a number is no data."""
        return len(self._typed) > 1 and bool(self._dated or any(map(names_a_clock, self._over(header, self._typed))))

    def _fits(self, row: Row) -> bool:
        return not any(row.cells[self._width :]) and sum(map(bool, row.cells)) >= len(self._used) - 1

    def _blank_between(self, upper: Row, lower: Row) -> bool:
        filled = sum(row.last_line - row.line + 1 for row in self._rows if upper.line <= row.line < lower.line)
        return filled < lower.line - upper.line
