"""Which columns hold readings. One of words is left out, but never one that has a number anywhere in the input."""

import pyarrow as pa

from gpumine.errors import InputError
from gpumine.messages import listed, quoted
from gpumine.readers.columns.numbers import NOT_A_NUMBER, NotANumber, as_numbers, has_numbers, is_numeric
from gpumine.readers.columns.table import Sheet, Table


class NumericColumns:
    """Remembers what each column has held, so that a stream's later rows are checked against its earlier ones."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._numeric: set[str] = set()
        self._first_word: dict[str, InputError] = {}  # the error that it becomes if the column has numbers too

    def among(self, table: Table, names: list[str]) -> list[str]:
        known = len(self._first_word)
        numeric, first_word = set(self._numeric), dict(self._first_word)
        for sheet in table.sheets:
            for name in names:
                kind = sheet.types.get(name, pa.null())
                if name in numeric or pa.types.is_null(kind):
                    continue
                if is_numeric(kind) or has_numbers(sheet.read([name])[0], table.options):
                    numeric.add(name)
                elif name not in first_word and (fault := _first_word(sheet, name, table)):
                    first_word[name] = fault
        if mixed := [name for name in first_word if name in numeric]:
            raise first_word[mixed[0]]
        self._numeric, self._first_word = numeric, first_word
        if left_out := list(first_word)[known:]:
            self._notes.append(f"left out as not numeric: {listed(sorted(left_out))}")
        return [name for name in names if name not in first_word]


def _first_word(sheet: Sheet, name: str, table: Table) -> InputError | None:
    (column,) = sheet.read([name])
    try:
        as_numbers(column, sheet.decimal, table.options)
    except NotANumber as fault:
        return InputError.of(
            sheet.where(fault.row), f"{quoted(column[fault.row])} in the column {name!r} {NOT_A_NUMBER}"
        )
    return None
