"""Matrices of yes and no, with a row for each transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.assembly import Cells, assemble
from gpumine.clock import numbered
from gpumine.database import Database, item_name
from gpumine.engine.jit import kernel, spans
from gpumine.engine.memory import empty
from gpumine.errors import InputError
from gpumine.readers.memory import stamps_of
from gpumine.readers.times import TimeParser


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
        cells = Cells(matrix.indptr, np.where(matrix.data == 1, matrix.indices, -1), pa.array(names, pa.string()))
    else:
        cells = true_cells(matrix if matrix.dtype == bool else matrix == 1, names)
    return assemble(numbered(rows) if times is None else stamps_of(times, TimeParser(), lambda r: f"times[{r}]"), cells)
