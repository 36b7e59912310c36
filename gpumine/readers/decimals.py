"""Whether numbers have a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from gpumine.errors import InputError
from gpumine.readers.files import File

# A number with grouped thousands. Format it with the mark between groups, then the decimal mark.
GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0} \xa0']\d{{3}})+(?:[{1}]\d*)?"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Find the decimal mark from the first number that can be read in only one way."""
    for cell in cells:
        for mark, other in (",.", ".,"):
            if mark not in cell or re.fullmatch(GROUPED.format(mark, "#"), cell):
                continue
            if re.fullmatch(rf"[-+]?\d*[{mark}]\d+(?:[eE][-+]?\d+)?|{GROUPED.format(other, mark)}", cell):
                return mark
    return None


def mark_of_table(file: File, delimiter: str, cells: list[str], needed: bool) -> str | None:
    """Find a text table's decimal mark from its first `cells`. Semicolons between fields suggest a comma."""
    mark = decimal_mark(cells)
    if mark or delimiter != ";":
        return mark
    grouped = next((cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell)), None)
    if not grouped:
        return "." if re.search(rb";-?\d*\.\d+[;\r\n]", file.data) else ","
    if re.search(rb";-?\d+,\d+[;\r\n]", file.data):
        return ","
    if needed:
        problem = "could have a decimal point or a thousands point; give --decimal . or --decimal ,"
        raise InputError(f"{file.label}: {grouped} {problem}")
    return None


def shows_comma(file: File, delimiter: str, start: int) -> bool:
    """Whether some field is a number that can only have a decimal comma."""
    if delimiter == "," or not file.has(b",", start):
        return False
    return bool(re.search(rb"[\t;|]-?\d+,\d\d?[\t;|\r\n]", file.data))
