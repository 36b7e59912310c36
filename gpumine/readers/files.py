"""From a path, `-` or an open file to UTF-8 bytes."""

import codecs
import gzip
import io
import mmap
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.errors import InputError, OptionError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    codecs.BOM_UTF16_LE: "wide text",
    codecs.BOM_UTF16_BE: "wide text",
}


def kind_of(start: bytes) -> str:
    """Tell a file's kind from its first bytes. Only plain `text` can be cut into lines as it comes."""
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | io.IOBase)


def label_of(source: Any) -> str:
    if isinstance(source, io.IOBase):
        return str(getattr(source, "name", "the input"))
    return "stdin" if source == "-" else os.fspath(source)


@contextmanager
def opened(source: Any, live: bool = False) -> Iterator[Any]:
    """Open a source for bytes, undoing gzip. Faults in opening and in reading name the file."""
    faults: Any = (OSError, EOFError)
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin if source == "-" else source
            if file is None:
                raise OSError("it is closed")
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(open(file, "rb"))
            file = io.BytesIO(file.read().encode()) if isinstance(file, io.StringIO) else getattr(file, "buffer", file)
            file = file if hasattr(file, "peek") else io.BufferedReader(io.BytesIO(file.read()))
            if file.peek(2)[:2] == b"\x1f\x8b":
                from isal import igzip, isal_zlib

                # ISA-L is faster, but waits for more than a live pipe has.
                eager: Any = SimpleNamespace(read=file.read1)
                piped = live and not file.seekable()
                file = stack.enter_context(gzip.GzipFile(fileobj=eager, mode="rb") if piped else igzip.open(file))
                faults = (*faults, zlib.error, isal_zlib.error)
            yield file
    except faults as error:
        raise InputError(f"can't read {label_of(source)}: {getattr(error, 'strerror', None) or error}") from None


@dataclass
class File:
    """All or part of a file's content. `first_line` is the number of the line that `data` starts on."""

    label: str
    data: Any  # bytes or, for a large file, a memory map with their `find` and slices
    first_line: int = 1

    @classmethod
    def load(cls, source: Any) -> "File":
        with opened(source) as file:
            return cls(label_of(source), _read_all(file))

    def has(self, part: bytes, start: int = 0) -> bool:
        return bool(self.data.find(part, start) >= 0)

    def text(self, start: int = 0) -> io.TextIOWrapper:
        """Read UTF-8 lines, without copying the data."""
        rest = pa.BufferReader(pa.py_buffer(self.data)[start:])
        return io.TextIOWrapper(io.BufferedReader(rest), "utf-8", newline="")

    def as_utf8(self, encoding: str | None, notes: list[str]) -> "File":
        if not encoding and np.frombuffer(self.data, np.int8).min(initial=1) > 0:  # ASCII is UTF-8 already
            return self
        data = self.data[:]
        used = encoding or _encoding_of(data)
        try:
            utf8 = data.decode(used).removeprefix("\ufeff").encode() if used else None
        except LookupError:
            raise OptionError(f"--encoding {encoding}: there is no such encoding") from None
        except UnicodeError as error:
            line = self.first_line + data.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(f"{self.label}, line {line}: this isn't {used} text; see --encoding") from None
        if utf8 is None or b"\0" in utf8:
            raise InputError(f"{self.label} isn't text, Parquet or xlsx; if it is text, name its --encoding")
        if not encoding and used != "utf_8":
            notes.append(f"{self.label} was read as {used}")
        return File(self.label, utf8, self.first_line)


def _read_all(file: Any) -> Any:
    """Read a large file into huge pages: filling small ones would take longer than parsing it."""
    size = os.fstat(file.fileno()).st_size if type(getattr(file, "raw", None)) is io.FileIO else 0
    if size < 1 << 22 or not hasattr(mmap, "MADV_HUGEPAGE"):
        return file.read()
    data = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(OSError):
        data.madvise(mmap.MADV_HUGEPAGE)
    filled, rest = file.readinto(data), file.read()
    return data if filled == size and not rest else data[:filled] + rest


def _encoding_of(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    fitting = {match.encoding for match in from_bytes(data, cp_isolation=_ENCODINGS, threshold=99.0)}
    return min(fitting, key=_ENCODINGS.index, default=None)
