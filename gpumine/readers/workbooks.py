"""Excel workbooks."""

import csv
import io

from gpumine.database import item_name
from gpumine.errors import InputError, OptionError
from gpumine.readers.files import File
from gpumine.wording import listed


def workbook_as_text(file: File, sheet: str | None) -> File:
    """Write a worksheet as CSV, a row to a line, so that titles and blank rows are handled once."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        filled = [name for name in names if sheets[name].height]
        if not filled:
            wanted = "with data" if sheet is None else repr(sheet)
            raise OptionError(f"{file.label} has no sheet {wanted}; its sheets are {listed(book.sheet_names)}")
        if len(filled) > 1:
            raise OptionError(f"{file.label} has data on several sheets; choose with --sheet from {listed(filled)}")
        rows = sheets[filled[0]].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"can't read {file.label} as a workbook ({error}); if it is a zip archive, unpack it"
        ) from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(item_name, row) for row in rows)
    return File(file.label, text.getvalue().encode())
