"""Excel workbooks."""

import csv
import io
import re
import zipfile
from xml.etree import ElementTree

from gpumine.data.names import item_name
from gpumine.errors import InputError, OptionError
from gpumine.messages import listed
from gpumine.readers.text.lines import Block

_SMALL_CELLS = 1 << 21  # a rectangle that costs little, however empty
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?:\w+:)?(?:v|is|f)\b')


def workbook_as_text(content: bytes, label: str, sheet: str | None) -> Block:
    """Write a worksheet as CSV, a row to a line, so that titles and blank rows are handled once."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        _refuse_stray_cells(content, label, names)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"can't read {label} as a workbook ({error}); save it as xlsx or CSV") from None
    filled = [name for name in names if sheets[name].height]
    if not filled:
        wanted = "with data" if sheet is None else repr(sheet)
        raise OptionError(f"{label} has no sheet {wanted}; its sheets are {listed(book.sheet_names)}")
    if len(filled) > 1:
        raise OptionError(f"{label} has data on several sheets; choose with --sheet from {listed(filled)}")
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(item_name, row) for row in sheets[filled[0]].iter_rows())
    return Block(label, text.getvalue().encode(), spreadsheet=True)


def _refuse_stray_cells(content: bytes, label: str, names: list[str]) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so refuse one that is nearly all empty."""
    for name, xml in _worksheets(content, names):
        declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml[:2000])
        if declared and _column(declared[1]) * int(declared[2]) <= len(xml):
            continue
        cells = _FILLED_CELL.findall(xml)
        lowest = max(cells, key=lambda cell: int(cell[1]), default=(b"", b"0"))
        widest = max(cells, key=lambda cell: (len(cell[0]), cell[0]), default=(b"", b"0"))
        if _column(widest[0]) * int(lowest[1]) > max(_SMALL_CELLS, 20 * len(cells)):
            corners = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (lowest, widest)))
            raise InputError(
                f"{label}: the sheet {name!r} is nearly empty, but reaches out to {corners}; clear any stray cell "
                "that lies far from the table"
            )


def _worksheets(content: bytes, names: list[str]) -> list[tuple[str, bytes]]:
    """Give the XML of some sheets of an xlsx file. Other kinds of workbook have none."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.attrib["Id"]: "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {sheet.attrib["name"]: id for sheet in sheets for key, id in sheet.items() if key.endswith("}id")}
        return [(name, archive.read(parts[ids[name]])) for name in names]
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return []


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
