"""Telling a file's format from its start. One that can't be read is refused by name."""

import json
import re
from typing import Literal

from gpumine.errors import InputError
from gpumine.readers.text.lines import Block

_SAMPLE_BYTES = 1 << 16

_FOREIGN_BINARY = {
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a": "a 7z or RAR archive",
    rb"ARROW1\0|FEA1": "an Arrow or Feather file",
    rb"SQLite format 3\0|(?s:.{8})DUCK": "a database",
    rb"\x89HDF|CDF[\x01\x02\x05]": "HDF5 or NetCDF",
    rb"\x93NUMPY|\x80[\x02-\x05]": "a NumPy file or a pickle",
    rb"ORC\n?[\0-\x08\x11-\x1f]|Obj\x01": "ORC or Avro",
    rb"MATLAB \d": "a MATLAB file",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a PDF or a picture",
}
_FOREIGN_TEXT = {
    r"(?=\s*<).*?<gpx\b": "GPX",
    r"(?=\s*<).*?<kml\b": "KML",
    r"(?=\s*<).*?<(?:html|table)\b": "HTML",
    r"\s*<(?:\?xml|!--|!doctype|[\w:]+\s+[\w:]+=|[\w:]+>.*</[\w:]+>)": "XML",
    r"""\s*(?:\{\s*["}]|\[\s*(?:[\[{"\]]|-?[\d.]+\s*[,\]]))""": "JSON, but not JSON Lines with an object on each line",
    r"(?:[%#][^\n]*\n|\s)*+@(?:relation|problemname)\s": "ARFF",
    r"BEGIN:VCALENDAR": "iCalendar",
}


def binary_format(start: bytes, label: str) -> Literal["parquet", "workbook"] | None:
    """Name a format from its signature; None is text."""
    if re.match(rb"PAR1[^ -~\t\r\n]", start):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    for signature, name in _FOREIGN_BINARY.items():
        if re.match(signature, start):
            raise _foreign(label, name)
    return None


def is_json_lines(block: Block) -> bool:
    """Whether the first line is a row as a JSON object, and not a whole document."""
    line = re.match(rb'\s*(\{\s*".*)', block.data)
    try:
        return line is not None and not all(isinstance(value, dict) for value in json.loads(line[1]).values())
    except (ValueError, RecursionError):
        return False


def refuse_foreign_text(block: Block) -> None:
    start = block.data[:_SAMPLE_BYTES].decode(errors="ignore")
    for pattern, name in _FOREIGN_TEXT.items():
        if re.match(pattern, start, re.I | re.S):
            raise _foreign(block.label, name)


def _foreign(label: str, name: str) -> InputError:
    way = "unpack it" if name.endswith("archive") else "convert it to CSV, JSON Lines or Parquet"
    return InputError(f"{label} is {name}, which gpumine doesn't read; {way}")
