"""Finding the GPU."""

import functools
import importlib.util

from gpumine.errors import NoDevice
from gpumine.runtime.device import Device, cuda_faults, first_line


@functools.cache
def has_cupy() -> bool:
    return importlib.util.find_spec("cupy") is not None


def find_device() -> Device:
    """Give the GPU. Raises `NoDevice` if there is none, and `DeviceError` if there is one that won't start."""
    if absence := _absence():
        raise NoDevice(absence)
    return _started()


@functools.cache
def _absence() -> str:
    if not has_cupy():
        return "CuPy isn't installed (install gpumine with the cuda12 or cuda13 extra)"
    try:
        import cupy

        return "" if cupy.cuda.runtime.getDeviceCount() else "no CUDA device"
    except Exception as error:  # CuPy has no common base for a lack of its libraries, of a driver and of a device
        return f"no CUDA device ({first_line(error)})"


@functools.cache
def _started() -> Device:
    with cuda_faults():
        return Device()
