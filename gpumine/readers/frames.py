"""Tables that have types: pandas frames, anything that exports Arrow, and Parquet."""

import contextlib
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.database import item_name
from gpumine.errors import InputError
from gpumine.readers.dates import is_date
from gpumine.readers.files import File
from gpumine.readers.memory import cells_of
from gpumine.readers.table import Sheet, tidy_names


def is_frame(source: Any) -> bool:
    return hasattr(source, "__arrow_c_stream__") or _is_pandas(source)


def _is_pandas(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)


class Frame:
    """A table that is already in Arrow."""

    note = ""

    def __init__(self, label: str, data: pa.Table, index: Sequence[Any] = (), in_memory: bool = True) -> None:
        self.index: Sequence[str] = tidy_names(index)
        self.label, self.names, self.in_memory = label, tidy_names(data.column_names), in_memory
        kinds = [_computable(kind) for kind in data.schema.types]
        self.data = data.rename_columns(self.names)
        if kinds != data.schema.types:
            self.data = self.data.cast(pa.schema(zip(self.names, kinds, strict=True)))

    def sample(self, name: str) -> list[str]:
        try:
            texts = self.data.column(self.names.index(name))[:100].cast(pa.string()).drop_null()[:8].to_pylist()
        except pa.ArrowException:  # a type that has no text, and so is no clock
            return []
        return [text.strip() for text in texts if text.strip()]

    def samples(self) -> Iterator[tuple[str, list[str]]]:
        for field in self.data.schema:
            numeric = any(test(field.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean))
            yield field.name, ["0"] if numeric else self.sample(field.name)

    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        return Sheet(self.data.select(list(names)), lambda row: f"{self.label}, row {row + 1}")


def _computable(kind: pa.DataType) -> pa.DataType:
    """Replace string views, which Polars exports and few of Arrow's functions take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _computable(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(_computable(kind.value_type))
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def open_frame(source: Any) -> Frame:
    if not _is_pandas(source):
        try:
            return Frame("the table", pa.table(source))
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"can't take a {type(source).__name__} as a table: {error}") from None
    frame = source.to_frame() if source.ndim == 1 else source
    index = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        temporal = values.dtype.kind == "m" or (len(values) and is_date(str(values.iloc[0])))
        if (name is not None or temporal) and name not in frame.columns:
            index.append(("index" if name is None else item_name(name), values))
    columns = [*index, *((item_name(name), column) for name, column in frame.items())]
    data = pa.table([_to_arrow(column) for _, column in columns], [name for name, _ in columns])
    return Frame("the DataFrame", data, [name for name, _ in index])


def _to_arrow(series: Any) -> Any:
    series = series.sparse.to_dense() if hasattr(series, "sparse") else series
    series = series.dt.to_timestamp() if str(series.dtype).startswith("period") else series
    if series.dtype == object:
        kinds = set(map(type, series.array))
        if kinds & {list, tuple, set, frozenset, np.ndarray}:
            rows = [[cell] if isinstance(cell, str) else cell for cell in series.tolist()]
            offsets, codes, names, _ = cells_of(rows, lambda row: f"the DataFrame, row {row + 1}")
            return pa.LargeListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(codes, names))
        if any(hasattr(kind, "tzinfo") for kind in kinds):  # as text, offsets that differ are kept
            series = series.map(str, na_action="ignore")
    with contextlib.suppress(pa.ArrowException, OverflowError):  # cells of several types, or huge integers
        column = pa.array(series, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):  # such as intervals
            return column
    return pa.array(series.map(item_name, na_action="ignore"), from_pandas=True)


def open_parquet(file: File) -> Frame:
    import pyarrow.parquet

    try:
        described = pyarrow.parquet.read_metadata(pa.BufferReader(file.data))
        fields = described.schema.to_arrow_schema()
        text = [field.name for field in fields if field.type in (pa.string(), pa.large_string())]
        data = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data), metadata=described, read_dictionary=text).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"can't read {file.label} as Parquet: {error}") from None
    if any("pandas.period" in str(field.type) + str(field.metadata) for field in data.schema):
        raise InputError(f"{file.label} has a column of pandas periods; save it after .dt.to_timestamp()")
    index = [name for name in (data.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    return Frame(file.label, data, index, in_memory=False)
