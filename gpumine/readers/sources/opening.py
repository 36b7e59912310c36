"""From what a caller names as input to blocks of text, and tables."""

import glob
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from gpumine.errors import InputError, OptionError
from gpumine.readers.columns.table import Source
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.files import SIGNATURE_BYTES, FileSource, is_file, label_of, opened
from gpumine.readers.sources.formats import binary_format, is_json_lines, refuse_foreign_text
from gpumine.readers.sources.frames import is_frame, open_frame
from gpumine.readers.sources.geolife import plt_as_text
from gpumine.readers.text.delimited import DelimitedFile
from gpumine.readers.text.lines import Block, line_blocks
from gpumine.samples import sample


def sources_in(source: object) -> list[object] | None:
    """List the files or frames that `source` stands for; None if it is data of another kind."""
    given = source if isinstance(source, list | tuple) and source else [source]
    if not all(is_file(each) or is_frame(each) for each in given):
        return None
    return [source for each in given for source in _expanded(each)]


def _expanded(source: object) -> Iterable[object]:
    if isinstance(source, str) and source.startswith("sample:"):
        return [sample(source.removeprefix("sample:"))]
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = os.path.expanduser(source)
    if os.path.isdir(path):
        if tracks := sorted(Path(path).rglob("*.[pP][lL][tT]")):
            return tracks
        if not any(part.suffix in (".parquet", ".parq", ".pq") for part in Path(path).rglob("*.p*")):
            example = Path(path, "*.csv*")
            raise InputError(f"{path} is a folder with no Parquet or .plt files; name those to read, as in {example}")
    if not isinstance(source, str):
        return [Path(path)]
    return [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]


def label_of_all(sources: list[object] | None) -> str:
    return label_of(sources[0]) if sources and is_file(sources[0]) else "the input"


def check_no_columns(source: object, options: ReadOptions) -> None:
    if options.names_columns or options.intervals:
        raise OptionError(f"options that name columns need a file or a table, not a {type(source).__name__}")


def python_rows_in(source: object, options: ReadOptions) -> Iterable[object]:
    """Check data that is no file, table or matrix against the options, and give its rows."""
    check_no_columns(source, options)
    if not isinstance(source, Iterable):
        raise InputError(f"expected a path, a table or (time, items) pairs, not {type(source).__name__}")
    return source.items() if isinstance(source, Mapping) else source


def is_matrix(source: object) -> bool:
    dense = isinstance(source, np.ndarray) and source.dtype != object
    return dense or hasattr(source, "tocsr") or type(source).__module__.startswith("cupy")


def is_plt(source: object) -> bool:
    return is_file(source) and label_of(source).lower().removesuffix(".gz").endswith(".plt")


def parts_of(source: object, options: ReadOptions, live: bool = False) -> Iterator[Block | Source]:
    """Give text as blocks, and anything else as tables. With `live`, nothing is waited for that needn't be."""
    if not is_file(source):
        yield open_frame(source)
    elif not isinstance(source, io.IOBase) and os.path.isdir(source):
        from gpumine.readers.sources.parquet import open_folder

        yield open_folder(label_of(source))
    else:
        with opened(source, live) as file:
            yield from _parts_of_file(source, file, options, live)


def tables_of(source: object, options: ReadOptions, names: Sequence[str] | None = None) -> Iterator[Source]:
    """Give a source as tables, each to be loaded before the next is asked for."""
    parts = parts_of(source, options)
    for part in parts:
        yield from DelimitedFile(part, options, names).blocks(parts) if isinstance(part, Block) else [part]


def _parts_of_file(
    source: FileSource, file: io.BufferedReader, options: ReadOptions, live: bool
) -> Iterator[Block | Source]:
    label = label_of(source)
    kind = binary_format(file.peek(SIGNATURE_BYTES), label)
    if kind == "parquet":
        from gpumine.readers.sources.parquet import open_parquet

        on_disk = source != "-" and getattr(getattr(file, "raw", None), "name", None) == label and file.seekable()
        yield open_parquet(label if on_disk else file.read(), label)
        return
    if kind == "workbook":
        from gpumine.readers.sources.workbooks import workbook_as_text

        yield workbook_as_text(file.read(), label, options.sheet)
        return
    blocks = line_blocks(file, label, options.encoding, live, quoted=options.names_a_table)
    first = next(blocks, None)
    if first is None:
        return
    if is_json_lines(first):
        from gpumine.readers.sources.jsonlines import json_frames

        yield from chain.from_iterable(map(json_frames, chain([first], blocks)))
        return
    refuse_foreign_text(first)
    yield plt_as_text(first) if is_plt(source) else first
    del first
    yield from blocks
