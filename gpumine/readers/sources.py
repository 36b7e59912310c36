"""From what a caller names as input to open files and tables."""

import glob
import os
from pathlib import Path
from typing import Any

import numpy as np

from gpumine.errors import InputError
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
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        if tracks := sorted(Path(source).rglob("*.[pP][lL][tT]")):
            return tracks
        example = Path(source, "*.csv")
        raise InputError(f"{source} is a folder with no .plt files; name the files to read, as in {example}")
    if isinstance(source, str) and not os.path.exists(source):
        return sorted(glob.glob(os.path.expanduser(source))) or [source]
    return [source]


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
