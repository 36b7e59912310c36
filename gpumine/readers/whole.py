"""`read`: all of some input as one Database."""

from typing import Any, Unpack

import pyarrow as pa

from gpumine.assembly import cells_in
from gpumine.database import Database
from gpumine.errors import InputError, OptionError
from gpumine.readers.baskets import BasketReader
from gpumine.readers.delimited import DelimitedFile
from gpumine.readers.files import File
from gpumine.readers.intervals import COLUMNS, Intervals, read_intervals
from gpumine.readers.layouts import TableReader
from gpumine.readers.matrices import read_matrix
from gpumine.readers.memory import python_rows
from gpumine.readers.options import ReadKeywords, ReadOptions
from gpumine.readers.resampling import Resampler
from gpumine.readers.sources import check_no_columns, is_matrix, is_plt, open_source, python_rows_in, sources_in
from gpumine.readers.table import Source
from gpumine.readers.times import TimeParser
from gpumine.readers.tracks import PLT_OPTIONS


def read(source: Any, **options: Unpack[ReadKeywords]) -> Any:
    """Read transactions into a `Database` or, with `intervals=True`, into `Intervals`.

    `source` is a path (`-` for stdin), a glob pattern, an open file, a DataFrame or anything that
    exports Arrow, a list of those, or (time, items) pairs. The options say what a table's columns
    are; docs/input.md has a recipe for each layout.
    """
    if isinstance(source, Database | Intervals) or is_matrix(source):
        return read_loaded(source, ReadOptions.of(options))
    sources = sources_in(source)
    if sources is None:
        return _read_python(source, ReadOptions.of(options))
    given = {name: value for name, value in options.items() if value is not None}
    chosen, notes = ReadOptions.of(PLT_OPTIONS | given if all(map(is_plt, sources)) else options), list[str]()
    opened = [open_source(each, chosen, notes) for each in sources]
    texts = [each for each in opened if isinstance(each, File)]
    if len(texts) == len(opened) and not (chosen.names_a_layout or chosen.intervals):
        baskets = BasketReader(chosen, notes).read(texts)
        if baskets is None:
            raise InputError(f"{opened[0].label} is empty")
        return Resampler(chosen.resample).pooled(baskets.stamps, baskets.cells, notes)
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


def read_loaded(source: Any, options: ReadOptions) -> Any:
    """Take data that has been read already, or a matrix."""
    if not is_matrix(source):
        if options.any_given:
            raise OptionError("the data has been read already, so it takes no reading options")
        return source
    check_no_columns(source, options)
    database = read_matrix(source, None, None)
    return Resampler(options.resample).pooled(database.stamps, cells_in(database), []) if options.resample else database


def _read_python(source: Any, options: ReadOptions) -> Database:
    rows = list(python_rows_in(source, options))
    if not rows:
        raise InputError("there are no transactions")
    stamps, cells, _ = python_rows(rows, options, TimeParser(options.date_format))
    return Resampler(options.resample).pooled(stamps, cells, [])
