"""From a path, `-` or an open file to its bytes, decompressed."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import TypeGuard, cast

import pyarrow as pa
from isal import igzip, isal_zlib

from gpumine.errors import InputError
from gpumine.messages import listed

type FileSource = str | os.PathLike[str] | io.IOBase

SIGNATURE_BYTES = 512
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
_FAULTS = (OSError, EOFError, zlib.error, cast(type[Exception], isal_zlib.error), lzma.LZMAError, zipfile.BadZipFile)


def is_file(source: object) -> TypeGuard[FileSource]:
    return isinstance(source, str | os.PathLike | io.IOBase)


def label_of(source: FileSource) -> str:
    if isinstance(source, io.IOBase):
        return str(getattr(source, "name", "the input"))
    return "stdin" if source == "-" else os.fspath(source)


@contextmanager
def opened(source: FileSource, live: bool = False) -> Iterator[io.BufferedReader]:
    """Open a source for bytes. Faults in opening and in reading name the file."""
    try:
        with ExitStack() as stack:
            file = _binary(source, stack)
            yield cast(
                io.BufferedReader, stack.enter_context(unpacked) if (unpacked := _unpacked(file, live)) else file
            )
    except _FAULTS as error:
        raise InputError(f"can't read {label_of(source)}: {getattr(error, 'strerror', None) or error}") from None


def _binary(source: FileSource, stack: ExitStack) -> io.BufferedReader:
    given = sys.stdin if source == "-" else source
    if given is None:
        raise OSError("it is closed")
    if isinstance(given, str | os.PathLike):
        return stack.enter_context(open(given, "rb"))
    file = getattr(given, "buffer", given)
    if hasattr(file, "peek"):
        return cast(io.BufferedReader, file)
    content = file.read()
    return io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))


def _unpacked(file: io.BufferedReader, live: bool) -> io.IOBase | None:
    start = file.peek(SIGNATURE_BYTES)
    if start.startswith(b"\x1f\x8b"):
        if live and not file.seekable():  # ISA-L is faster, but waits for more than a pipe has
            return gzip.GzipFile(fileobj=cast(io.BytesIO, SimpleNamespace(read=file.read1)), mode="rb")
        return cast(io.IOBase, igzip.open(file))
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.BZ2File(file)
    if start.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
    return _from_zip(io.BytesIO(file.read())) if start.startswith(b"PK\x03\x04") else None


def _from_zip(packed: io.BytesIO) -> io.IOBase:
    """Open an archive's one file. A workbook is a zip too, and stays whole."""
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
    if _WORKBOOK_PARTS.intersection(names):
        packed.seek(0)
        return io.BufferedReader(packed)
    if len(names) != 1:
        raise OSError(f"it is a zip of several files ({listed(names, 5)}); unpack it, and name those to read")
    try:
        return io.BufferedReader(cast(io.BytesIO, archive.open(names[0])))
    except RuntimeError as error:  # it is encrypted, or packed in a way that Python lacks
        raise OSError(f"{error}; unpack it") from None
