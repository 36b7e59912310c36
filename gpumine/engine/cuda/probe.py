"""Finding a GPU that works."""

import functools
import importlib.util

import numpy as np

from gpumine.engine.census import Census
from gpumine.engine.cpu.job import CpuJob, whole_tree
from gpumine.engine.cuda.device import Device
from gpumine.engine.cuda.itemsets import CudaSearch
from gpumine.engine.query import Problem, Query, Transactions
from gpumine.engine.root import Root
from gpumine.engine.spread import Threads, spread
from gpumine.errors import DeviceError

NO_CUPY = "CuPy isn't installed (install gpumine with the cuda12 or cuda13 extra)"


@functools.cache
def has_cupy() -> bool:
    return importlib.util.find_spec("cupy") is not None


@functools.cache
def find_device() -> Device | str:
    """Give the GPU, or the reason why there is none to use."""
    if not has_cupy():
        return NO_CUPY
    try:
        device = Device()
        check(device)
    except Exception as error:  # CuPy has no common base for its driver, runtime and compiler errors
        return f"no usable CUDA device ({(str(error).strip() or type(error).__name__).splitlines()[0]})"
    return device


def check(device: Device) -> None:
    """Refuse a device that disagrees with the CPU on a tiny problem."""
    random = np.random.default_rng(0)
    present = random.random((700, 7)) < 0.6
    offsets = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    times = np.cumsum(random.integers(0, 4, len(present)))
    query = Query(min_score=20)
    data = Transactions(times, offsets, np.nonzero(present)[1].astype(np.int32), 7)
    root = Root(Census(Problem(data, period=12)), query)
    on_cpu = spread(CpuJob(root), whole_tree(root), lambda: query, Threads(1))
    on_gpu = CudaSearch(root, device).run(lambda: query, 0, len(root.entries))
    expected, found = (np.sort(np.concatenate([o.result.heads for o in run])) for run in (on_cpu, on_gpu))
    if not np.array_equal(expected, found):
        raise DeviceError(f"{device.name} and the CPU disagree on a test problem")
