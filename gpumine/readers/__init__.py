"""Files and frames in, a Database out."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from gpumine.assembly import Cells, assemble
from gpumine.clock import Stamps, numbered
from gpumine.database import Database
from gpumine.errors import InputError, OptionError
from gpumine.readers.baskets import BasketReader
from gpumine.readers.delimited import DelimitedFile
from gpumine.readers.files import File, is_file, label_of
from gpumine.readers.frames import is_frame, open_frame, open_parquet, workbook_as_text
from gpumine.readers.intervals import COLUMNS, Intervals, read_intervals
from gpumine.readers.layouts import TableReader
from gpumine.readers.memory import cells_of, read_matrix, split_pairs, stamps_of
from gpumine.readers.options import ReadKeywords, ReadOptions
from gpumine.readers.resampling import Resampler
from gpumine.readers.table import Source
from gpumine.readers.times import TimeParser
from gpumine.readers.tracks import DEFAULT_GRID, PLT_OPTIONS, plt_as_text
from gpumine.samples import sample


def read(source: Any, **options: Unpack[ReadKeywords]) -> Any:
    """Read transactions into a `Database` or, with `intervals=True`, into `Intervals`.

    `source` is a path (`-` for stdin), a glob pattern, an open file, a DataFrame or anything that
    exports Arrow, a list of those, or (time, items) pairs. The options say what a table's columns
    are; docs/input.md has a recipe for each layout.
    """
    if isinstance(source, Database | Intervals):
        if any(value is not None and value is not False for value in options.values()):
            raise OptionError("the data has been read already, so it takes no reading options")
        return source
    sources = sources_in(source)
    if sources is None:
        return _read_python(source, ReadOptions.of(options))
    if all(map(_is_plt, sources)):
        options = PLT_OPTIONS | {"grid": DEFAULT_GRID} | {k: v for k, v in options.items() if v is not None}  # type: ignore[assignment]
    chosen, notes = ReadOptions.of(options), list[str]()
    opened = [open_source(each, chosen, notes) for each in sources]
    if all(isinstance(each, File) for each in opened) and not (chosen.names_a_layout or chosen.intervals):
        baskets = BasketReader(chosen, notes).read([each for each in opened if isinstance(each, File)])
        if baskets is None:
            raise InputError(f"{opened[0].label} is empty")
        return pooled(baskets.stamps, baskets.cells, Resampler(chosen.resample), notes)
    names = COLUMNS if chosen.intervals else None
    tables = [DelimitedFile(each, chosen, names) if isinstance(each, File) else each for each in opened]
    if chosen.intervals:
        return read_intervals(tables, chosen, notes)
    return _read_tables(tables, chosen, notes)


def _read_tables(tables: list[Source], options: ReadOptions, notes: list[str]) -> Database:
    reader = TableReader(tables, options, notes)
    table = reader.load(tables)
    if not len(table):
        raise InputError(f"{tables[0].label} has no rows")
    try:
        stamps = reader.stamps(table)
        return reader.database(table, stamps, reader.groups(table, stamps))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise InputError(f"{tables[0].label} has a column of a type that can't be used: {error}") from None


def sources_in(source: Any) -> list[Any] | None:
    """List the files or frames that `source` stands for; None if it is data of another kind."""
    given = source if isinstance(source, list | tuple) and source else [source]
    if not all(is_file(each) or is_frame(each) for each in given):
        return None
    found: list[Any] = []
    for each in given:
        if isinstance(each, str) and each.startswith("sample:"):
            found.append(sample(each.removeprefix("sample:")))
        elif isinstance(each, str | os.PathLike) and os.path.isdir(each):
            tracks = sorted(Path(each).rglob("*.[pP][lL][tT]"))
            if not tracks:
                raise InputError(
                    f"{each} is a folder with no .plt files; name the files to read, as in {Path(each, '*.csv')}"
                )
            found += tracks
        elif isinstance(each, str) and not os.path.exists(each):
            found += sorted(glob.glob(os.path.expanduser(each))) or [each]
        else:
            found.append(each)
    return found


def is_matrix(source: Any) -> bool:
    return (isinstance(source, np.ndarray) and source.dtype != object) or hasattr(source, "tocsr")


def _is_plt(source: Any) -> bool:
    return is_file(source) and label_of(source).lower().removesuffix(".gz").endswith(".plt")


def open_source(source: Any, options: ReadOptions, notes: list[str]) -> File | Source:
    """Give text as a file of UTF-8, and anything else as a table."""
    if is_frame(source):
        return open_frame(source)
    file = source if isinstance(source, File) else File.load(source)
    if file.kind == "parquet":
        return open_parquet(file)
    if file.kind == "workbook":
        return workbook_as_text(file, options.sheet)
    file = file.as_utf8(options.encoding, notes)
    return plt_as_text(file) if _is_plt(source) else file


def pooled(stamps: Stamps, cells: Cells, resampler: Resampler, notes: list[str]) -> Database:
    coarse = resampler.apply(stamps)
    return assemble(coarse, cells, None if coarse is stamps else coarse.ticks, notes=notes)


def _read_python(source: Any, options: ReadOptions) -> Database:
    if options.names_a_layout or options.intervals or not (options.time is None or options.numbered):
        raise OptionError(f"options that name columns need a file or a table, not a {type(source).__name__}")
    if is_matrix(source):
        return read_matrix(source, None, None)
    if not np.iterable(source):
        raise InputError(f"expected a path, a table or (time, items) pairs, not {type(source).__name__}")
    rows = list(source.items() if isinstance(source, Mapping) else source)
    if not rows:
        raise InputError("there are no transactions")
    stamps, cells = python_rows(rows, options, TimeParser(options.date_format))
    return pooled(stamps, cells, Resampler(options.resample), [])


def python_rows(rows: list[Any], options: ReadOptions, parser: TimeParser, before: int = 0) -> tuple[Stamps, Cells]:
    """Take (time, items) pairs or, where rows are numbered, collections of items."""

    def where(row: int) -> str:
        return f"row {before + row + 1}"

    if options.numbered:
        return numbered(len(rows), before + 1), cells_of(rows, where)
    times, items = split_pairs(rows, where)
    return stamps_of(times, parser, where), cells_of(items, where)
