"""Allocating large arrays, and refusing those that would not fit."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.errors import LimitError


def empty(size: Any, dtype: Any) -> np.ndarray:
    """Like `np.empty`, but from Arrow's pool, which reuses pages. Fresh ones cost more than filling them."""
    nbytes = int(size) * np.dtype(dtype).itemsize
    return np.frombuffer(pa.allocate_buffer(nbytes), dtype) if nbytes > 1 << 16 else np.empty(size, dtype)


def copied(array: np.ndarray) -> np.ndarray:
    copy = empty(len(array), array.dtype)
    copy.view(np.uint8)[:] = array.view(np.uint8)  # bytes copy many times faster than records
    return copy


def free_bytes() -> int:
    import psutil

    free, process = int(psutil.virtual_memory().available), psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return free


def require(needed: float, what: str, ways_out: str) -> None:
    """Refuse to make something that memory couldn't hold."""
    if needed > 1 << 28 and needed > 0.8 * (free := free_bytes()):
        raise LimitError(
            f"{what} would take about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free; {ways_out}"
        )
