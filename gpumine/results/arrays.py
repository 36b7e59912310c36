"""The Arrow columns of results, and those as Python and pandas take them."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.results.writers.text import join_lists


def name_lists(offsets: np.ndarray, codes: np.ndarray, names: pa.Array) -> pa.Array:
    """Give lists of names, sharing the arrays' memory."""
    if len(names) > max(len(codes), 256):  # writers would spell out every unused name
        used, codes = np.unique(codes, return_inverse=True)
        names = names.take(used)
    values = pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), names, safe=False)
    return pa.ListArray.from_arrays(offsets, values)


def list_keys(lists: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give each list of names one string, in which each name follows its length."""

    def keys(chunk: pa.Array) -> pa.Array:
        names, codes = chunk.flatten().dictionary, chunk.flatten().indices
        words = pc.binary_join_element_wise(pc.binary_length(names).cast(pa.string()), names, ":")
        return join_lists(chunk, words, codes, " ")

    return pa.chunked_array(map(keys, lists.chunks), pa.string())


def in_microseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(in_microseconds(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(in_microseconds(kind.value_type))
    return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else kind


def as_frame(batch: pa.RecordBatch) -> Any:
    import pandas

    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_list(column.type):
            columns[name] = pandas.Series(_python_lists(column), dtype=object)
        else:
            columns[name] = (column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column).to_pandas()
    return pandas.DataFrame(columns)


def _python_lists(column: pa.Array) -> list[list[Any]]:
    """Like `to_pylist`, but with one string for each name, however often it is used."""
    values, offsets = column.flatten(), np.asarray(column.offsets)
    if pa.types.is_dictionary(values.type):
        flat = np.array(values.dictionary.to_pylist(), object)[np.asarray(values.indices)].tolist()
    else:
        flat = values.to_pylist()
    return [flat[start:stop] for start, stop in pairwise((offsets - offsets[0]).tolist())]
