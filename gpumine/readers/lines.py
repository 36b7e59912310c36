"""Whole lines from a file or a pipe, as soon as they arrive."""

import re
from collections.abc import Iterator
from typing import Any

from gpumine.errors import LimitError
from gpumine.readers.files import File

BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 28

_OPEN_QUOTE = re.compile(rb'(?:^|[,;\t|\n])"(?:[^"]|"")*+\Z')


def line_blocks(file: Any, label: str, quoted_lines: bool) -> Iterator[File]:
    """Yield what has arrived, up to its last line end. With `quoted_lines`, a cell may span lines."""
    rest, line = b"", 1
    while more := file.read1(BLOCK_BYTES):
        rest += more
        end = rest.rfind(b"\n") + 1
        if quoted_lines and rest.count(b'"', 0, end) % 2 and (cell := _OPEN_QUOTE.search(rest, 0, end)):
            end = rest.rfind(b"\n", 0, cell.start() + 1) + 1
        if end:
            yield File(label, rest[:end], line)
            rest, line = rest[end:], line + rest.count(b"\n", 0, end)
        if len(rest) > LONGEST_LINE:
            raise LimitError(f"{label}, line {line}: a line of a stream can have at most {LONGEST_LINE >> 20} MiB")
    if rest:
        yield File(label, rest, line)


def filled_lines(data: bytes) -> int:
    return len(re.findall(rb"[^\s,;][^\n]*", data))


def halves(block: File) -> tuple[File, File] | None:
    """Cut a block between two lines; None if it has only one."""
    data = block.data
    middle = data.rfind(b"\n", 0, len(data) // 2) + 1 or data.find(b"\n") + 1
    if not 0 < middle < len(data):
        return None
    later = File(block.label, data[middle:], block.first_line + data.count(b"\n", 0, middle))
    return File(block.label, data[:middle], block.first_line), later
