"""From what a caller names as input to open files and tables."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpumine.errors import InputError, OptionError
from gpumine.readers.files import File, is_file, kind_of, label_of
from gpumine.readers.frames import is_frame, open_frame, open_parquet
from gpumine.readers.options import ReadOptions
from gpumine.readers.table import Source
from gpumine.readers.tracks import plt_as_text
from gpumine.readers.workbooks import workbook_as_text
from gpumine.samples import sample


def sources_in(source: Any) -> list[Any] | None:
    """List the files or frames that `source` stands for; None if it is data of another kind."""
    given = source if isinstance(source, list | tuple) and source else [source]
    if not all(is_file(each) or is_frame(each) for each in given):
        return None
    return [source for each in given for source in _expanded(each)]


def _expanded(source: Any) -> list[Any]:
    if isinstance(source, str) and source.startswith("sample:"):
        return [sample(source.removeprefix("sample:"))]
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = os.path.expanduser(source)
    if os.path.isdir(path):
        if tracks := sorted(Path(path).rglob("*.[pP][lL][tT]")):
            return tracks
        raise InputError(f"{path} is a folder with no .plt files; name the files to read, as in {Path(path, '*.csv')}")
    if not isinstance(source, str):
        return [Path(path)]
    return [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]


def check_no_columns(source: Any, options: ReadOptions) -> None:
    if options.names_columns or options.intervals:
        raise OptionError(f"options that name columns need a file or a table, not a {type(source).__name__}")


def python_rows_in(source: Any, options: ReadOptions) -> Iterable[Any]:
    """Check data that is no file, table or matrix against the options, and give its rows."""
    check_no_columns(source, options)
    if not np.iterable(source):
        raise InputError(f"expected a path, a table or (time, items) pairs, not {type(source).__name__}")
    return source.items() if isinstance(source, Mapping) else source


def is_matrix(source: Any) -> bool:
    return (isinstance(source, np.ndarray) and source.dtype != object) or hasattr(source, "tocsr")


def is_plt(source: Any) -> bool:
    return is_file(source) and label_of(source).lower().removesuffix(".gz").endswith(".plt")


def open_source(source: Any, options: ReadOptions, notes: list[str]) -> File | Source:
    """Give text as a file of UTF-8, and anything else as a table."""
    if is_frame(source):
        return open_frame(source)
    file = source if isinstance(source, File) else File.load(source)
    kind = kind_of(file.data[:4])
    if kind == "parquet":
        return open_parquet(file)
    if kind == "workbook":
        return workbook_as_text(file, options.sheet)
    file = file.as_utf8(options.encoding, notes)
    return plt_as_text(file) if is_plt(source) else file
