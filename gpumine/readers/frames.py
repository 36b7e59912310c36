"""Tables that have types: pandas frames, anything that exports Arrow, Parquet, and workbooks."""

import csv
import io
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.database import item_name
from gpumine.errors import InputError, OptionError
from gpumine.readers.files import File
from gpumine.readers.memory import cells_of
from gpumine.readers.table import Sheet, tidy_names
from gpumine.wording import listed


def is_frame(source: Any) -> bool:
    return hasattr(source, "__arrow_c_stream__") or _is_pandas(source)


def _is_pandas(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)


class Frame:
    """A table that is already in Arrow."""

    def __init__(self, label: str, data: pa.Table, in_memory: bool = True) -> None:
        self.label, self.names, self.in_memory = label, tidy_names(data.column_names), in_memory
        kinds = [_computable(kind) for kind in data.schema.types]
        self.data = data.rename_columns(self.names)
        if kinds != data.schema.types:
            self.data = self.data.cast(pa.schema(zip(self.names, kinds, strict=True)))

    def sample(self, name: str) -> list[str]:
        column = self.data.column(self.names.index(name))[:100]
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type) or pa.types.is_null(column.type):
            return []
        return [text.strip() for text in column.cast(pa.string()).drop_null()[:8].to_pylist() if text.strip()]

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
    columns = list(frame.items())
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        values = values.to_timestamp() if hasattr(values, "to_timestamp") else values
        dated = values.dtype.kind in "Mm" or values.inferred_type in ("date", "datetime")
        if (dated or name is not None) and name not in frame.columns:
            columns.insert(level, ("index" if name is None else name, values.to_series()))
    return Frame("the DataFrame", pa.table([_to_arrow(c) for _, c in columns], [item_name(n) for n, _ in columns]))


def _to_arrow(series: Any) -> Any:
    series = series.sparse.to_dense() if hasattr(series, "sparse") else series
    if series.dtype == object and (first := series.first_valid_index()) is not None:
        if isinstance(series.dropna().iloc[0], list | tuple | set | frozenset | np.ndarray):
            offsets, codes, names = cells_of(series.tolist(), lambda row: f"the DataFrame, row {row + 1}")
            return pa.LargeListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(codes, names))
        if getattr(series.loc[[first]].iloc[0], "tzinfo", None):  # the offsets may differ
            series = series.map(str, na_action="ignore")
    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException:  # cells of several types
        return pa.array(series.map(item_name, na_action="ignore"), from_pandas=True)


def open_parquet(file: File) -> Frame:
    import pyarrow.parquet

    try:
        described = pyarrow.parquet.read_metadata(pa.BufferReader(file.data))
        text = [
            field.name for field in described.schema.to_arrow_schema() if field.type in (pa.string(), pa.large_string())
        ]
        data = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data), metadata=described, read_dictionary=text).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"can't read {file.label} as Parquet: {error}") from None
    # pandas saves an index with no name, which matters only if it is the clock.
    unnamed = [f.name for f in data.schema if f.name.startswith("__index_level_") and not pa.types.is_temporal(f.type)]
    return Frame(file.label, data.drop_columns(unnamed), in_memory=False)


def workbook_as_text(file: File, sheet: str | None) -> File:
    """Write a worksheet as CSV, a row to a line, so that titles and blank rows are handled once."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        filled = [name for name in names if sheets[name].height]
        if not filled:
            wanted = "with data" if sheet is None else repr(sheet)
            raise OptionError(f"{file.label} has no sheet {wanted}; its sheets are {listed(book.sheet_names)}")
        if len(filled) > 1:
            raise OptionError(f"{file.label} has data on several sheets; choose with --sheet from {listed(filled)}")
        rows = sheets[filled[0]].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"can't read {file.label} as a workbook: {error}") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(item_name, row) for row in rows)
    return File(file.label, text.getvalue().encode())
