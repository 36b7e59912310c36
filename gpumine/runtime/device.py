"""A GPU as the host code sees it: an array module, and kernels to launch by name."""

import contextlib
import functools
import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np

from gpumine.errors import DeviceError, DeviceFull, GpumineError

BLOCK_THREADS = 128
WARP = 32
_NATIVE_BIT_TENSORS = range(80, 91)  # compute capabilities; later ones only emulate them

type Argument = int | np.ndarray | None  # CuPy's arrays are annotated as NumPy's, whose interface they have

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed, and beside it in a checkout.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"


@functools.cache
def source(module: str) -> str:
    """Give a module's CUDA source with its headers in place, so that CuPy's cache sees them."""
    included: set[str] = set()

    def expand(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = (KERNELS / name).read_text("utf-8").replace("#pragma once\n", "")
        return re.sub(r'#include "(.+)"', lambda line: expand(line[1]), text)

    return expand(f"{module}.cu")


@functools.cache
def _layout(module: str) -> np.dtype:
    """Read the fields of `struct Arguments`, which each of a module's kernels takes by value."""
    body = re.sub(r"//.*", "", source(module)).split("struct Arguments {")[1].split("};")[0]
    return np.dtype([(name, np.int64) for name in re.findall(r"(\w+)[,;]", body)])


@functools.cache
def _fields_read(module: str, kernel: str) -> frozenset[str]:
    """List the fields that a kernel may read: those named in it, or in the functions and structs that it names."""
    text, found = re.sub(r"//.*", "", source(module)), set[str]()
    definitions = re.split(r"\n\n+(?=\S)", text)
    bodies = {name[1] or name[2]: body for body in definitions if (name := re.search(r"struct (\w+)|(\w+)\(", body))}
    waiting = [kernel]
    while waiting:
        body = bodies.pop(waiting.pop(), "")
        found.update(re.findall(r"\ba\.(\w+)", body))
        waiting += bodies.keys() & set(re.findall(r"\w+", body))
    return frozenset(found.intersection(_layout(module).names or ()))


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


@contextlib.contextmanager
def cuda_faults() -> Iterator[None]:
    """Name a failure of the driver, the compiler or a kernel. CuPy has no common base for their errors."""
    try:
        yield
    except (GpumineError, MemoryError):
        raise
    except Exception as error:
        raise DeviceError(f"the GPU failed ({type(error).__name__}: {first_line(error)})") from error


class Device:
    """The current CUDA device, through CuPy. The tests' emulator overrides the methods that touch it."""

    def __init__(self) -> None:
        import cupy

        self.xp: ModuleType = cupy
        self.name: str = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        self.has_bit_tensors = int(cupy.cuda.Device().compute_capability) in _NATIVE_BIT_TENSORS
        self._modules: dict[str, Any] = {}
        self.checked: set[Hashable] = set()  # the variants of work on which it has agreed with the CPU

    def launch(self, module: str, kernel: str, threads: int, arguments: Mapping[str, Argument]) -> None:
        """Queue a kernel. It needs every field that it may read; None says that this launch won't read one."""
        layout = _layout(module)
        if unknown := arguments.keys() - set(layout.names or ()):
            raise TypeError(f"{module}.cu has no argument {min(unknown)}")
        if lacking := _fields_read(module, kernel) - arguments.keys():
            raise TypeError(f"{kernel} needs the argument {min(lacking)}")
        values = (0 if (value := arguments.get(name)) is None else value for name in layout.names or ())
        packed = tuple(value if isinstance(value, int) else self._address(value) for value in values)
        if threads:
            self._run(module, kernel, -(-threads // BLOCK_THREADS), np.array([packed], layout))

    def fetch(self, array: np.ndarray) -> np.ndarray:
        """Copy an array to the host. This waits for the kernels queued so far."""
        return np.asarray(self.xp.asnumpy(array))

    def free_bytes(self) -> int:
        return int(self.xp.cuda.Device().mem_info[0] + self.xp.get_default_memory_pool().free_bytes())

    def held_bytes(self) -> int:
        """Give what the allocator holds. It keeps what it frees, so this is also the peak."""
        return int(self.xp.get_default_memory_pool().total_bytes())

    def require(self, size: int, what: str) -> None:
        """Refuse data that would leave no room to work in."""
        if size > 0.8 * self.free_bytes():
            raise DeviceFull(
                f"{what} would take {size / 1e9:.1f} GB, but {self.name} has {self.free_bytes() / 1e9:.1f} GB free; "
                "use --device cpu, or a higher threshold"
            )

    def _address(self, array: np.ndarray) -> int:
        return int(cast(Any, array).data.ptr)

    def _run(self, module: str, kernel: str, blocks: int, arguments: np.ndarray) -> None:
        if module not in self._modules:
            self._modules[module] = self.xp.RawModule(code=source(module), options=("--std=c++17",))
        self._modules[module].get_function(kernel)((blocks,), (BLOCK_THREADS,), (arguments,))
