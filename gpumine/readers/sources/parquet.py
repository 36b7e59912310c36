"""Parquet files and folders, read a few columns at a time."""

import contextlib
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gpumine.errors import InputError
from gpumine.native.memory import reserve
from gpumine.readers.sources.frames import ARROW_FAULTS, Frame, computable
from gpumine.readers.sources.stored import Stored

_SPARE_BYTES = 1 << 26
_CELL_BYTES = 12  # while it is decoded
_FEW_COLUMNS = 8  # which are read at once
_NANOSECOND_RANGE = 9 * 10**15  # microseconds either side of 1970


def open_parquet(source: str | bytes, label: str) -> Frame:
    """Take a path, or the content of a file that can be read only once."""

    def opened(**options: object) -> pyarrow.parquet.ParquetFile:
        return pyarrow.parquet.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source, **options)

    with _faults(label):
        with opened() as file:
            described, schema = file.metadata, file.schema_arrow
        options = {"metadata": described, "read_dictionary": _text_columns(schema), "pre_buffer": False}

    def read(names: list[str]) -> pa.Table:
        with opened(**options, coerce_int96_timestamp_unit="us") as file:
            data = file.read(names)
        # Spark's old timestamps have nanoseconds, but 64 bits of those hold only the years 1678 to 2262.
        coerced = [
            name for name in names if data.schema.field(name).type == pa.timestamp("us") != schema.field(name).type
        ]
        if coerced and all(_fits_nanoseconds(data[name]) for name in coerced):
            with opened(**options) as file:
                return file.read(names)
        return data

    return _frame(label, schema, read, described.num_rows)


def open_folder(path: str) -> Frame:
    """Take a folder of parts. Names such as `city=Oslo` on the way to a part are columns."""
    from pyarrow import dataset

    with _faults(path):
        kind = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
        parts = dataset.dataset(path, format=kind, partitioning="hive")
        schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        whole = dataset.dataset(path, schema, format=kind, partitioning="hive")
        return _frame(path, schema, lambda names: whole.to_table(columns=names), whole.count_rows())


def _frame(label: str, schema: pa.Schema, read: Callable[[list[str]], pa.Table], rows: int) -> Frame:
    if b"pandas.period" in schema.serialize().to_pybytes():
        raise InputError(f"{label} has a column of pandas periods; save it after .dt.to_timestamp()")
    names, index, counters = schema.names, [], {}
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
        elif (
            level["name"]
            and level["name"] not in names
            and len(range(level["start"], level["stop"], level["step"])) == rows
        ):
            counters[str(level["name"])] = np.arange(level["start"], level["stop"], level["step"])  # a RangeIndex

    @lru_cache(maxsize=2)  # the clock is sampled before it is read
    def stored(wanted: tuple[str, ...]) -> pa.Table:
        reserve(_CELL_BYTES * rows * len(wanted))
        with _faults(label):
            return computable(read(list(wanted)))

    def columns(positions: list[int]) -> list[pa.ChunkedArray]:
        wanted = [all_names[at] for at in positions]
        data = stored(tuple(names if len(names) <= _FEW_COLUMNS else (n for n in wanted if n not in counters)))
        return [pa.chunked_array([counters[name]]) if name in counters else data[name] for name in wanted]

    all_names = [*names, *counters]
    kinds = [*schema.types, *[pa.int64()] * len(counters)]
    data = Stored(pa.schema(zip(all_names, kinds, strict=True)), columns, rows)
    return Frame(label, data, [*index, *counters], lambda row: f"{label}, row {row + 1}")


def _text_columns(schema: pa.Schema) -> list[str]:
    text = (pa.string(), pa.large_string())
    return [name for name, kind in zip(schema.names, schema.types, strict=True) if kind in text]


def _fits_nanoseconds(times: pa.ChunkedArray) -> bool:
    return bool((pc.max(pc.abs(times.cast(pa.int64()))).as_py() or 0) < _NANOSECOND_RANGE)


@contextlib.contextmanager
def _faults(label: str) -> Iterator[None]:
    try:
        yield
    except (*ARROW_FAULTS, OSError, KeyError) as error:
        reserve(_SPARE_BYTES)  # Parquet's decoder passes a lack of memory on as an I/O error
        raise InputError(f"can't read {label} as Parquet: {error}") from None
