"""Allocating large arrays, and refusing those that would not fit."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from gpumine.errors import LimitError

_CHECKED_BYTES = 1 << 24  # anything smaller is allocated without asking
_RESERVE = 1 << 26  # for the libraries' own allocations, between two checks
_CGROUPS = Path("/sys/fs/cgroup")
_CGROUP_FILES = {"": ("memory.max", "memory.current"), "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes")}


def empty(size: int | np.integer, dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`, but from Arrow's pool, which reuses pages. Fresh ones cost more than filling them.

    A large array starts on a cache line.
    """
    nbytes = int(size) * np.dtype(dtype).itemsize
    return np.frombuffer(pa.allocate_buffer(nbytes), dtype) if nbytes > 1 << 16 else np.empty(size, dtype)


def copied(array: np.ndarray) -> np.ndarray:
    copy = empty(len(array), array.dtype)
    copy.view(np.uint8)[:] = array.view(np.uint8)  # bytes copy many times faster than records
    return copy


def frozen(array: np.ndarray) -> np.ndarray:
    """View an array as read-only, as Arrow's may be, so that one compiled kernel serves both."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def free_bytes() -> int:
    """Give what this process may still take: of the machine, of its address space, and of its container."""
    import psutil

    free, process = int(psutil.virtual_memory().available), psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return min([free, *_free_in_cgroups()])


def _free_in_cgroups() -> list[int]:
    """A container's limit kills the process rather than failing an allocation. Cached files give way to it."""
    free = []
    for controller, folder in _cgroup_folders():
        with contextlib.suppress(OSError, ValueError):  # no such file, or a limit of "max"
            limit, used = (int((folder / name).read_text()) for name in _CGROUP_FILES[controller])
            cached = dict(re.findall(r"(\w*active_file) (\d+)", (folder / "memory.stat").read_text()))
            prefix = "total_" if controller else ""
            free.append(
                limit - used + sum(int(cached.get(prefix + key, 0)) for key in ("active_file", "inactive_file"))
            )
    return free


def _cgroup_folders() -> list[tuple[str, Path]]:
    """List this process's memory cgroup and those above it, in version 1 or 2."""
    try:
        groups = re.findall(r"(?m)^\d+:(memory|):/(.*)$", Path("/proc/self/cgroup").read_text())
    except OSError:
        return []
    return [(kind, _CGROUPS / kind / part) for kind, path in groups for part in (Path(path), *Path(path).parents)]


def has_room(needed: float) -> bool:
    if needed < _CHECKED_BYTES or needed + _RESERVE <= free_bytes():
        return True
    pa.default_memory_pool().release_unused()
    return needed + _RESERVE <= free_bytes()


def reserve(needed: float) -> None:
    """Fail as an allocation would, before the system kills the process."""
    if not has_room(needed):
        raise MemoryError


def require(needed: float, what: str, ways_out: str) -> None:
    """Refuse to make something that memory couldn't hold."""
    if not has_room(1.25 * needed):
        raise LimitError(
            f"{what} would take about {needed / 1e9:.1f} GB of memory, and {free_bytes() / 1e9:.1f} GB is free; "
            + ways_out
        )
