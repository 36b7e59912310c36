"""Text as blocks of whole lines in UTF-8, from a file or, as soon as they arrive, from a pipe."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gpumine.errors import InputError, LimitError, Line, Place
from gpumine.native.memory import reserve

BLOCK_BYTES = 1 << 20  # of a stream
WHOLE_BLOCK_BYTES = 16 << 20  # of a file that is read whole
LONGEST_LINE = 1 << 28

_PARSING_COST = 4  # bytes of memory for each byte of a block
_CELL_LINES = 1000  # beyond which a quote is taken to have been left open
_OPEN_QUOTE = re.compile(rb'(?:^|[,;\t|\n])"(?:[^"]|"")*+\Z')


@dataclass(frozen=True)
class Block:
    """Some lines of a file. `first_line` is the number of the one that `data` starts with."""

    label: str
    data: bytes
    first_line: int = 1
    spreadsheet: bool = False  # its times were floats, so they may be a little off

    @cached_property
    def line_ends(self) -> int:
        return occurrences(self.data, "\n")

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")

    def where(self, offset: int) -> Place:
        """Name the line of a byte."""
        line = self.first_line + self.data.count(b"\n", 0, offset)
        return Line(self.label, line)


def occurrences(data: bytes, character: str) -> int:
    """Count a character, several times faster than `bytes.count`."""
    text, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(text[at : at + step] == ord(character))) for at in range(0, len(text), step))


def line_blocks(file: io.BufferedReader, label: str, encoding: str | None, live: bool, quoted: bool) -> Iterator[Block]:
    """Yield what has arrived, up to its last line end. With `quoted`, a cell may span lines."""
    chunks = iter(partial(file.read1, BLOCK_BYTES), b"") if live else _whole_lines(file)
    rest, line = b"", 1
    try:
        for more, faulty in _decoded(chunks, encoding):
            rest += more
            if faulty and not live:  # only a stream has a use for the lines before it
                raise UnicodeError
            if b"\n" not in rest:
                rest = rest[:-1].replace(b"\r", b"\n") + rest[-1:]
            end = _end_of_rows(rest) if quoted else rest.rfind(b"\n") + 1
            if end:
                block, rest = Block(label, rest[:end], line), rest[end:]
                line += block.line_ends
                reserve(_PARSING_COST * end)
                yield block
            if len(rest) > LONGEST_LINE:
                raise LimitError(f"{Line(label, line)}: a line can have at most {LONGEST_LINE >> 20} MiB")
    except UnicodeError:
        raise InputError.of(
            Block(label, rest, line).where(len(rest)),
            f"this isn't {encoding or 'UTF-8'} text; give its --encoding, "
            "such as cp1252 (from Windows in western Europe and America) or utf-16",
        ) from None
    if rest:
        yield Block(label, rest, line)


def _whole_lines(file: io.BufferedReader) -> Iterator[bytes]:
    """Give large chunks. Those of a plain file stop at a line end, since cutting them would mean copying them."""
    plain = isinstance(getattr(file, "raw", None), io.FileIO) and file.seekable()
    while True:
        size = WHOLE_BLOCK_BYTES
        if plain:
            start = file.tell()
            file.seek(start + size)
            size += len(file.readline(size))
            file.seek(start)
        if not (chunk := file.read(size)):
            return
        yield chunk


def _decoded(chunks: Iterator[bytes], encoding: str | None) -> Iterator[tuple[bytes, bool]]:
    """Turn text into UTF-8 with no BOM. What stands before a fault still comes, and is marked."""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    for number, chunk in enumerate(chunks):
        state = decoder.getstate()
        try:
            plain = not encoding and not state[0] and chunk.isascii()
            text = chunk if plain else decoder.decode(chunk).encode()
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            yield decoder.decode(chunk[: error.start - len(error.object)]).encode(), True
            raise
        if b"\0" in text:  # as in UTF-16 with no BOM
            yield text[: text.index(b"\0")], True
            raise UnicodeError
        yield text if number else text.removeprefix(codecs.BOM_UTF8), False
    decoder.decode(b"", final=True)


def _end_of_rows(data: bytes) -> int:
    """Find the last line end that isn't inside a quoted cell."""
    end = data.rfind(b"\n") + 1
    if b'"' not in data or (occurrences(data, '"') - data.count(b'"', end)) % 2 == 0:
        return end
    cell = _OPEN_QUOTE.search(data, max(0, end - (1 << 20)), end)
    return data.rfind(b"\n", 0, cell.start() + 1) + 1 if cell and cell[0].count(b"\n") < _CELL_LINES else end


def filled_lines(data: bytes) -> int:
    return len(re.findall(rb"[^\s,;][^\n]*", data))


def halves(block: Block) -> tuple[Block, Block] | None:
    """Cut a block between two lines; None if it has only one."""
    return _cut(block, block.data.rfind(b"\n", 0, len(block.data) // 2) + 1 or block.data.find(b"\n") + 1)


def cut_before(block: Block, line: int) -> tuple[Block, Block] | None:
    return _cut(block, _start_of(block, line))


def from_line(block: Block, line: int) -> Block:
    """Leave out the lines before one."""
    if line <= block.first_line:
        return block
    return replace(block, data=block.data[_start_of(block, line) :], first_line=line)


def _start_of(block: Block, line: int) -> int:
    at = 0
    for _ in range(min(line - block.first_line, block.line_ends + 1)):
        at = block.data.find(b"\n", at) + 1 or len(block.data)
    return at


def _cut(block: Block, at: int) -> tuple[Block, Block] | None:
    if not 0 < at < len(block.data):
        return None
    line = block.first_line + block.data.count(b"\n", 0, at)
    return replace(block, data=block.data[:at]), replace(block, data=block.data[at:], first_line=line)
