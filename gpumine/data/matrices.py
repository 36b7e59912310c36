"""Matrices of yes and no, with a row for each transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps, numbered
from gpumine.data.names import item_name
from gpumine.data.timestamps.parser import TimeParser, Where, stamps_of
from gpumine.errors import InputError
from gpumine.native.jit import kernel, spans
from gpumine.native.memory import empty, reserve
from gpumine.native.simd import trailing_zeros


def true_cells(columns: Iterable[np.ndarray], rows: int, names: Sequence[str]) -> ItemLists:
    """Take a column of booleans for each item. The names are distinct."""
    bits = np.zeros((len(names), -(-rows // 64)), np.int64)
    for item, flags in enumerate(columns):
        bits[item].view(np.uint8)[: -(-rows // 8)] = np.packbits(flags, bitorder="little")
    occurrences = int(np.bitwise_count(bits.view(np.uint64)).sum())
    reserve(4 * occurrences + 8 * rows)
    offsets, codes = np.zeros(64 * bits.shape[1] + 1, np.int64), empty(occurrences, np.int32)
    _transpose((bits.ravel(), offsets, codes), len(names), bits.shape[1])
    return ItemLists(offsets[: rows + 1], codes, pa.array(names, pa.string()), tidy=True)


@kernel
def _transpose(arrays: tuple[np.ndarray, ...], items: int, words: int) -> None:
    """List each row's items, 64 rows at a time. `offsets[row + 1]` moves from the row's start to its end."""
    bits, offsets, codes = spans(arrays)
    sizes, used = np.zeros(64, np.int64), 0
    for word in range(words):
        for item in range(items):
            rest = bits[item * words + word]
            while rest:
                sizes[trailing_zeros(rest)] += 1
                rest &= rest - 1
        cursors = offsets[64 * word + 1 :]
        for row in range(64):
            cursors[row] = used
            used += sizes[row]
            sizes[row] = 0
        for item in range(items):
            rest = bits[item * words + word]
            while rest:
                row = trailing_zeros(rest)
                codes[cursors[row]] = item
                cursors[row] += 1
                rest &= rest - 1


def check_yes_or_no(values: np.ndarray, place: Where) -> None:
    """Refuse quantities. `place` names where the value at a flat index is."""
    if values.dtype != bool and (wrong := (values != 0) & (values != 1) & (values == values)).any():
        at = int(wrong.argmax())
        raise InputError(
            f"{place(at)} holds {values.flat[at]:g}, which is a quantity rather than yes or no; "
            "give a threshold, such as above=0 to gpumine.read"
        )


def matrix_rows(matrix: Any, times: Any, items: Iterable[object] | None) -> tuple[Stamps, ItemLists]:
    matrix = matrix.get() if type(matrix).__module__.startswith("cupy") else matrix
    sparse = hasattr(matrix, "tocsr")
    matrix = matrix.tocsr() if sparse else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[0]:
        given = f"{matrix.dtype} {matrix.shape}"
        raise InputError(f"expected a boolean matrix with a row for each transaction, not {given}")
    rows, columns = matrix.shape
    names = [item_name(item) for item in (range(columns) if items is None else items)]
    if len(names) != columns or len(set(names)) < columns:
        raise InputError(f"the matrix has {columns} columns, but there are {len(set(names))} distinct item names")
    if times is not None and len(times) != rows:
        raise InputError(f"the matrix has {rows} rows, but there are {len(times)} times")
    check_yes_or_no(matrix.data if sparse else matrix, lambda _: "the matrix")
    if sparse:
        cells = ItemLists(matrix.indptr, np.where(matrix.data == 1, matrix.indices, -1), pa.array(names, pa.string()))
    else:
        places = np.flatnonzero(matrix if matrix.dtype == bool else matrix == 1)
        offsets = np.searchsorted(places, np.arange(rows + 1) * columns)
        cells = ItemLists(offsets, (places % max(columns, 1)).astype(np.int32), pa.array(names, pa.string()), tidy=True)
    return numbered(rows) if times is None else stamps_of(times, TimeParser(), lambda r: f"times[{r}]"), cells
