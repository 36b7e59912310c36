"""Allocating large, short-lived arrays."""

from typing import Any

import numpy as np
import pyarrow as pa


def empty(size: Any, dtype: Any) -> np.ndarray:
    """Like `np.empty`, but from Arrow's pool, which reuses pages. Fresh ones cost more than filling them."""
    nbytes = int(size) * np.dtype(dtype).itemsize
    return np.frombuffer(pa.allocate_buffer(nbytes), dtype) if nbytes > 1 << 16 else np.empty(size, dtype)


def copied(array: np.ndarray) -> np.ndarray:
    copy = empty(len(array), array.dtype)
    copy.view(np.uint8)[:] = array.view(np.uint8)  # bytes copy many times faster than records
    return copy
