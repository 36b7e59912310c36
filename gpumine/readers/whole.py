"""`read`: all of some input as one Database."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Literal, Protocol, cast, overload

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble, cells_in
from gpumine.data.groups import Groups
from gpumine.data.intervals import Intervals
from gpumine.data.names import case_note
from gpumine.data.timestamps.parser import TimeParser
from gpumine.errors import InputError, LimitError, OptionError
from gpumine.readers.columns.table import Source, Table
from gpumine.readers.layouts.intervals import COLUMNS, read_intervals
from gpumine.readers.layouts.resampling import Resampler
from gpumine.readers.layouts.tables import TableReader
from gpumine.readers.options import Names, ReadOptions
from gpumine.readers.sources.files import is_file
from gpumine.readers.sources.frames import ARROW_FAULTS, event_column
from gpumine.readers.sources.geolife import PLT_OPTIONS
from gpumine.readers.sources.opening import (
    check_no_columns,
    is_matrix,
    is_plt,
    label_of_all,
    parts_of,
    python_rows_in,
    sources_in,
    tables_of,
)
from gpumine.readers.sources.pairs import python_rows
from gpumine.readers.sources.stored import Spool
from gpumine.readers.text.baskets import BasketReader
from gpumine.readers.text.lines import Block
from gpumine.readers.timing import clocked, rows_in_time, with_calendar, with_since


class _Reader[**P](Protocol):
    @overload
    def __call__(self, source: object, *, intervals: Literal[True], **options: object) -> Intervals: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(self, source: object, *, by: Names, **options: object) -> Groups: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(self, source: object, *_: P.args, **options: P.kwargs) -> Database: ...


def _with_keywords_of[**P](_: Callable[P, object]) -> Callable[[object], _Reader[P]]:
    """Tell type checkers that the keywords of `read` are a dataclass's fields."""
    return lambda function: cast(_Reader[P], function)


@_with_keywords_of(ReadOptions)
def read(source: object, **options: object) -> Database | Groups | Intervals:
    """Read transactions into a `Database`; with `by`, into `Groups` of those; or with `intervals`, `Intervals`.

    `source` is a path (`-` for stdin), a glob pattern, an open file, a DataFrame or anything that
    exports Arrow, a list of those, or (time, items) pairs. The options say what a table's columns
    are; docs/input.md has a recipe for each layout.
    """
    if isinstance(source, Database | Groups | Intervals) or is_matrix(source):
        return read_loaded(source, ReadOptions.of(options))
    sources = sources_in(source)
    chosen = options_for(sources, options)
    with reading_faults(sources):
        loaded = _read_python(source, chosen) if sources is None else _read_sources(sources, chosen)
    loaded.notes.extend(case_note(loaded.names))
    return loaded


def options_for(sources: list[object] | None, options: Mapping[str, object]) -> ReadOptions:
    """Add the options that some sources imply."""
    given = {name: value for name, value in options.items() if value is not None}
    if sources and all(map(is_plt, sources)):
        return ReadOptions.of(PLT_OPTIONS | given)
    if sources and (column := event_column(sources[0])) and not ReadOptions.of(given).names_a_layout:
        return ReadOptions.of(given | {"item": column})
    return ReadOptions.of(options)


@contextmanager
def reading_faults(sources: list[object] | None) -> Iterator[None]:
    label = label_of_all(sources)
    try:
        yield
    except MemoryError:
        raise LimitError(
            f"there isn't enough memory to read {label}; free some, raise its limit, or read fewer rows or --columns"
        ) from None
    except UnicodeEncodeError as error:
        raise InputError(f"{label}: {error.object!a} isn't text: it has half a surrogate pair") from None
    except ARROW_FAULTS as error:
        raise InputError(f"{label} has a column of a type that can't be used: {error}") from None


def _read_sources(sources: list[object], options: ReadOptions) -> Database | Groups | Intervals:
    label = label_of_all(sources)
    if options.intervals:
        return read_intervals(
            (table for each in sources for table in tables_of(each, options, COLUMNS)), label, options
        )
    if not options.names_a_table and is_file(sources[0]):
        parts = chain.from_iterable(parts_of(each, options) for each in sources)
        first = next(parts, None)
        if not isinstance(first, Source):
            return read_baskets(chain([first] if first else [], parts), sources, options)
        tables = (_typed(part, first.label) for part in chain([first], parts))
    else:
        tables = (table for each in sources for table in tables_of(each, options))
    with Spool() as spool:
        reader, table = load_tables(tables, label, spool, options)
        table, stamps = reader.timed(table)
        return finished(reader, reader.database(table, stamps, reader.keys(table, stamps)), options)


def finished(reader: TableReader, database: Database, options: ReadOptions) -> Database | Groups:
    if not reader.lanes:
        return with_calendar(with_since(database, options), options)
    groups = reader.lanes.parted(database)
    return replace(groups, whole=with_calendar(with_since(groups.whole, options), options))


def _pooled(stamps: Stamps, cells: ItemLists, options: ReadOptions, notes: list[str]) -> Database:
    """Make a database of input that has no columns."""
    stamps = clocked(stamps, options)
    if options.limits_time:
        whole = assemble(stamps, cells)
        _, offsets, codes, _ = whole.transactions.take(rows := rows_in_time(whole.stamps, options))
        stamps, cells = whole.stamps[rows], ItemLists(offsets, codes, whole.names)
    return with_calendar(with_since(Resampler(options.step).pooled(stamps, cells, notes), options), options)


def _typed(part: Block | Source, label: str) -> Source:
    if isinstance(part, Block):
        raise InputError(f"{part.label} is text, unlike {label}; say what the items are, as with --item or --above")
    return part


def read_baskets(parts: Iterable[Block | Source], sources: list[object], options: ReadOptions) -> Database:
    label = label_of_all(sources)

    def text(part: Block | Source) -> Block:
        if isinstance(part, Source):
            raise InputError(
                f"{part.label} is a table, unlike {label}; say what the items are, as with --item or --above"
            )
        return part

    notes = list[str]()
    baskets = BasketReader(options, notes).read(map(text, parts))
    if baskets is None:
        raise InputError(f"{label} is empty")
    return _pooled(baskets.stamps, baskets.cells, options, notes)


def load_tables(tables: Iterable[Source], label: str, spool: Spool, options: ReadOptions) -> tuple[TableReader, Table]:
    reader, sheets = None, []
    for source in tables:
        reader = reader or TableReader(source, options, [])
        sheet = reader.columns.load(source)
        sheets.append(sheet if source.in_memory else spool.keep(sheet))
    table = Table(sheets, options)
    if reader is None or not len(table):
        raise InputError(f"{sheets[0].label} has no rows" if sheets else f"{label} is empty")
    return reader, table


def read_loaded(source: object, options: ReadOptions) -> Database | Groups | Intervals:
    """Take data that has been read already, or a matrix."""
    if isinstance(source, Database | Groups | Intervals):
        if options.any_given:
            raise OptionError("the data has been read already, so it takes no reading options")
        return source
    check_no_columns(source, options)
    database = Database.from_matrix(source)
    return _pooled(database.stamps, cells_in(database), options, []) if options.any_given else database


def _read_python(source: object, options: ReadOptions) -> Database:
    rows = list(python_rows_in(source, options))
    if not rows:
        raise InputError("there are no transactions")
    stamps, cells, _ = python_rows(rows, options, TimeParser(options.date_format))
    return _pooled(stamps, cells, options, [])
