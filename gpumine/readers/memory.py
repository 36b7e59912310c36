"""Python's own containers: (time, items) pairs, and matrices."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.assembly import Cells, assemble
from gpumine.clock import Stamps, numbered
from gpumine.database import Database, item_name
from gpumine.engine.jit import kernel, spans
from gpumine.engine.memory import empty
from gpumine.errors import InputError
from gpumine.readers.times import TimeParser, Where
from gpumine.wording import quoted


def _is_missing(item: Any) -> bool:
    return item is None or (not isinstance(item, str) and str(item) in ("nan", "NaN", "NaT", "<NA>")) or item == ""


def cells_of(rows: Sequence[Any], where: Where) -> Cells:
    """Take a collection of items for each row. None and NaN are no item."""
    rows = [row if type(row) in (list, tuple, set) else _as_items(row, where, at) for at, row in enumerate(rows)]
    flat = list(chain.from_iterable(rows))
    try:
        distinct = {item: code for code, item in enumerate(dict.fromkeys(flat))}
    except TypeError as error:
        raise InputError(f"items must be strings or numbers: {error}") from None
    spelt = [
        item if type(item) is str and item else None if _is_missing(item) else item_name(item) for item in distinct
    ]
    names = pa.array(spelt, pa.string())
    codes = np.fromiter(map(distinct.__getitem__, flat), np.int32, len(flat))
    return Cells(np.cumsum([0, *map(len, rows)]), codes, names)


def _as_items(row: Any, where: Where, at: int) -> list[Any]:
    if isinstance(row, str | bytes) and len(row) > 1:
        raise InputError(f"{where(at)}: {quoted(row)} could be one item or one for each letter; give a list of items")
    if isinstance(row, Mapping):
        if not set(row.values()) <= {0, 1}:
            raise InputError(f"{where(at)}: {quoted(row)} holds quantities; give a list of the items that are present")
        return [item for item, present in row.items() if present]
    return list(row) if np.iterable(row) else [row]


def stamps_of(times: Any, parser: TimeParser, where: Where) -> Stamps:
    if not hasattr(times, "dtype") and not isinstance(times, pa.Array | pa.ChunkedArray):
        times = list(times)
        kinds = set(map(type, times))
        if kinds != {int} and kinds != {float}:  # text keeps UTC offsets, nanoseconds and every digit
            times = [None if _is_missing(time) else str(time) for time in times]
    try:
        column = times if isinstance(times, pa.Array | pa.ChunkedArray) else pa.array(times, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = pa.array(list(map(str, times)))
    return parser.parse([column], where)


def split_pairs(pairs: Sequence[Any], where: Where) -> tuple[list[Any], list[Any]]:
    for at, pair in enumerate(pairs):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            hint = 'for lists of items with no times, use gpumine.read(data, time="row")'
            raise InputError(f"{where(at)}: expected a (time, items) pair, not {quoted(pair)}; {hint}")
    return [time for time, _ in pairs], [items for _, items in pairs]


def true_cells(matrix: np.ndarray, names: Sequence[str]) -> Cells:
    """Take the set cells of a boolean matrix as items. The names are distinct."""
    offsets, codes = np.zeros(len(matrix) + 1, np.int64), empty(np.count_nonzero(matrix) + 1, np.int32)
    matrix = matrix if matrix.flags.writeable and matrix.flags.forc else matrix.copy()
    _true_cells((matrix.ravel("K").view(np.uint8), offsets, codes), matrix.shape[1], *matrix.strides)
    return Cells(offsets, codes[:-1], pa.array(names, pa.string()), tidy=True)


@kernel
def _true_cells(arrays: Any, width: int, down: int, across: int) -> None:
    flags, offsets, codes = spans(arrays)
    used = 0
    for row in range(len(offsets) - 1):
        for column in range(width):
            codes[used] = column
            used += flags[row * down + column * across] != 0
        offsets[row + 1] = used


def check_yes_or_no(values: np.ndarray, place: Any) -> None:
    """Refuse quantities. `place` names where the value at a flat index is."""
    if values.dtype != bool and (wrong := (values != 0) & (values != 1) & (values == values)).any():
        at = int(wrong.argmax())
        raise InputError(
            f"{place(at)} holds {values.flat[at]:g}, which is a quantity rather than yes or no; "
            "give a threshold, such as above=0 to gpumine.read"
        )


def read_matrix(matrix: Any, times: Any, items: Iterable[Any] | None) -> Database:
    matrix = matrix.get() if type(matrix).__module__.startswith("cupy") else matrix
    sparse = hasattr(matrix, "tocsr")
    matrix = matrix.tocsr() if sparse else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[0]:
        raise InputError(
            f"expected a boolean matrix with a row for each transaction, not {matrix.dtype} {matrix.shape}"
        )
    rows, columns = matrix.shape
    names = [item_name(item) for item in (range(columns) if items is None else items)]
    if len(names) != columns or len(set(names)) < columns:
        raise InputError(f"the matrix has {columns} columns, but there are {len(set(names))} distinct item names")
    if times is not None and len(times) != rows:
        raise InputError(f"the matrix has {rows} rows, but there are {len(times)} times")
    check_yes_or_no(matrix.data if sparse else matrix, lambda _: "the matrix")
    if sparse:
        cells = Cells(matrix.indptr, np.where(matrix.data == 1, matrix.indices, -1), pa.array(names, pa.string()))
    else:
        cells = true_cells(matrix if matrix.dtype == bool else matrix == 1, names)
    return assemble(numbered(rows) if times is None else stamps_of(times, TimeParser(), lambda r: f"times[{r}]"), cells)
