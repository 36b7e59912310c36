"""From a path, `-` or an open file to UTF-8 bytes."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from isal import igzip, isal_zlib

from gpumine.errors import InputError, OptionError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | io.IOBase)


def label_of(source: Any) -> str:
    if isinstance(source, io.IOBase):
        return str(getattr(source, "name", "the input"))
    return "stdin" if source == "-" else os.fspath(source)


@contextmanager
def opened(source: Any) -> Iterator[Any]:
    """Open a source for bytes, undoing gzip. Faults in opening and in reading name the file."""
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin if source == "-" else source
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(open(os.path.expanduser(file), "rb"))
            file = io.BytesIO(file.read().encode()) if isinstance(file, io.StringIO) else getattr(file, "buffer", file)
            file = file if hasattr(file, "peek") else io.BufferedReader(io.BytesIO(file.read()))
            yield igzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (OSError, EOFError, isal_zlib.error) as error:
        raise InputError(f"can't read {label_of(source)}: {getattr(error, 'strerror', None) or error}") from None


@dataclass
class File:
    """All or part of a file's content. `first_line` is the number of the line that `data` starts on."""

    label: str
    data: bytes
    first_line: int = 1

    @classmethod
    def load(cls, source: Any) -> "File":
        with opened(source) as file:
            return cls(label_of(source), file.read())

    @property
    def kind(self) -> str:
        if self.data.startswith(b"PAR1") and self.data.endswith(b"PAR1"):
            return "parquet"
        return "workbook" if self.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else "text"

    def as_utf8(self, encoding: str | None, notes: list[str]) -> "File":
        data = self.data
        if encoding or not data.isascii():
            used = encoding or guess_encoding(self)
            notes += [f"{self.label} was read as {used}"] if used != "utf_8" and not encoding else []
            try:
                data = data.decode(used).removeprefix("\ufeff").encode()
            except LookupError:
                raise OptionError(f"--encoding {encoding}: there is no such encoding") from None
            except UnicodeError as error:
                line = self.first_line + data.count(b"\n", 0, getattr(error, "start", 0))
                raise InputError(f"{self.label}, line {line}: this isn't {used} text; see --encoding") from None
        if b"\0" in data:
            raise _not_text(self)
        return File(self.label, data, self.first_line)


def guess_encoding(file: File) -> str:
    from charset_normalizer import from_bytes

    fitting = {match.encoding for match in from_bytes(file.data, cp_isolation=_ENCODINGS, threshold=99.0)}
    if not fitting:
        raise _not_text(file)
    return min(fitting, key=_ENCODINGS.index)


def _not_text(file: File) -> InputError:
    return InputError(f"{file.label} isn't text, Parquet or xlsx; if it is text, name its --encoding")
