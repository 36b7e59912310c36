"""Tables that have types: pandas frames, and anything that exports Arrow."""

import contextlib
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpumine.data.names import item_name
from gpumine.data.timestamps.dates import is_date
from gpumine.data.timestamps.parser import Where
from gpumine.errors import InputError
from gpumine.readers.columns.numbers import is_numeric
from gpumine.readers.columns.table import SAMPLE_ROWS, Sheet, Source, tidy_names
from gpumine.readers.sources.pairs import cells_of
from gpumine.readers.sources.stored import Stored

if TYPE_CHECKING:
    import pandas

ARROW_FAULTS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)  # and never a lack of memory


def is_frame(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or _is_lazy(source) or _is_pandas(source)


def _is_lazy(source: object) -> bool:
    return type(source).__name__ == "LazyFrame"


def _is_pandas(source: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)


def event_column(source: Any) -> str | None:
    """Name the values of a pandas Series of words on a clock, which are its events."""
    if not (_is_pandas(source) and source.ndim == 1 and source.index.dtype.kind in "mM"):
        return None
    words = all(isinstance(value, str) for value in source.dropna().head(SAMPLE_ROWS))
    return item_name(0 if source.name is None else source.name) if words else None


class Frame(Source):
    """A table in Arrow, or a stored one. With no `where` for its rows, it is the caller's own."""

    def __init__(
        self, label: str, data: pa.Table | Stored, index: Sequence[object] = (), where: Where | None = None
    ) -> None:
        self.label, self.names, self.index = label, tidy_names(data.schema.names), tidy_names(index)
        self.in_memory = where is None
        self._where = where or (lambda row: f"{label}, row {row + 1}")
        self._data = data.rename_columns(self.names)

    def sample(self, name: str) -> list[str]:
        if self.names.count(name) > 1:
            return []
        try:
            texts = self._data.slice(0, SAMPLE_ROWS).select([name])[0].cast(pa.string()).drop_null().to_pylist()
        except ARROW_FAULTS:  # a type that has no text, and so is no clock
            return []
        return [text.strip() for text in texts if text.strip()]

    def first_cells(self) -> Iterator[tuple[str, str]]:
        for name, kind in zip(self.names, self._data.schema.types, strict=True):
            yield name, "0" if is_numeric(kind) else "".join(self.sample(name)[:1])

    def load(self, names: Sequence[str], textual: Collection[str], clock: str | None = None) -> Sheet:
        data = self._data.select(list(names)) if isinstance(self._data, pa.Table) else self._data
        return Sheet(self.label, data, self._where)


def computable(data: pa.Table) -> pa.Table:
    """Replace string views, which Polars exports and few of Arrow's functions take."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, plain(kind.value_type), kind.ordered)
        if pa.types.is_large_list(kind):
            return pa.large_list(plain(kind.value_type))
        return pa.large_string() if pa.types.is_string_view(kind) else kind

    kinds = [plain(kind) for kind in data.schema.types]
    return data if kinds == data.schema.types else data.cast(pa.schema(zip(data.column_names, kinds, strict=True)))


def open_frame(source: Any) -> Frame:
    if _is_pandas(source):
        return _from_pandas(source)
    try:
        return Frame("the table", computable(pa.table(source.collect() if _is_lazy(source) else source)))
    except (*ARROW_FAULTS, TypeError, ValueError) as error:
        raise InputError(f"can't take a {type(source).__name__} as a table: {error}") from None


def _from_pandas(source: "pandas.DataFrame | pandas.Series") -> Frame:
    frame = source.to_frame() if source.ndim == 1 else source
    index = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        temporal = values.dtype.kind == "m" or (len(values) and is_date(str(values.iloc[0])))
        if (name is not None or temporal) and name not in frame.columns:
            index.append(("index" if name is None else item_name(name), values))
    columns = [*index, *((item_name(name), column) for name, column in frame.items())]
    data = pa.table([_to_arrow(column) for _, column in columns], [name for name, _ in columns])
    return Frame("the DataFrame", computable(data), [name for name, _ in index])


def _to_arrow(series: "pandas.Series") -> pa.Array | pa.ChunkedArray:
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
    with contextlib.suppress(*ARROW_FAULTS, OverflowError):  # cells of several types, or huge integers
        column = pa.array(series, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):  # such as intervals
            return column
    return pa.array(series.map(item_name, na_action="ignore"), from_pandas=True)
