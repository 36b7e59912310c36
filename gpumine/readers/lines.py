"""Whole lines from a file or a pipe, as soon as they arrive."""

import re
from collections.abc import Iterator
from typing import Any

from gpumine.errors import LimitError
from gpumine.readers.files import File

BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 28

_CELL_LINES = 20  # beyond which a quote is taken to have been left open
_OPEN_QUOTE = re.compile(rb'(?:^|[,;\t|\n])"(?:[^"]|"")*+\Z')


def line_blocks(file: Any, label: str, quoted_lines: bool) -> Iterator[File]:
    """Yield what has arrived, up to its last line end. With `quoted_lines`, a cell may span lines."""
    rest, line = b"", 1
    while more := file.read1(BLOCK_BYTES):
        rest += more
        end = rest.rfind(b"\n") + 1
        if quoted_lines and rest.count(b'"', 0, end) % 2 and (cell := _OPEN_QUOTE.search(rest, 0, end)):
            end = rest.rfind(b"\n", 0, cell.start() + 1) + 1 if cell[0].count(b"\n") < _CELL_LINES else end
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
    return _cut(block, block.data.rfind(b"\n", 0, len(block.data) // 2) + 1 or block.data.find(b"\n") + 1)


def cut_before(block: File, line: int) -> tuple[File, File] | None:
    return _cut(block, len(block.data) - len(block.data.split(b"\n", line - block.first_line)[-1]))


def _cut(block: File, at: int) -> tuple[File, File] | None:
    if not 0 < at < len(block.data):
        return None
    later = File(block.label, block.data[at:], block.first_line + block.data.count(b"\n", 0, at))
    return File(block.label, block.data[:at], block.first_line), later
