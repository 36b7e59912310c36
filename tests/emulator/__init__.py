"""A stand-in for the GPU that runs the real kernels and host code on the CPU."""

import ctypes
import functools
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

from gpumine.runtime.device import BLOCK_THREADS, Device, source

_ONE_AT_A_TIME = threading.Lock()


@functools.cache
def _library(module):
    flags = (
        ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if "asan" in os.getenv("LD_PRELOAD", "") else []
    )
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "module.so")
        command = ["g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-fno-strict-aliasing", "-fno-gnu-unique", *flags]
        command += ["-include", Path(__file__).with_name("cuda.h"), "-x", "c++", "-", "-o", built]
        subprocess.run(command, input=source(module) + "\nLAUNCHER\n", text=True, check=True)
        return ctypes.CDLL(str(built))


class _Arrays:
    """NumPy, but with rubbish in fresh memory, and a largest allocation."""

    def __init__(self, largest):
        self.largest = largest

    def __getattr__(self, name):
        return getattr(np, name)

    def empty(self, shape, dtype):
        array = np.full(shape, 0x5A5A5A5A, dtype)
        if array.nbytes > self.largest:
            raise MemoryError
        return array


class _Everything:
    def __contains__(self, _):
        return True


class Emulator(Device):
    has_bit_tensors = True

    def __init__(self, memory=1 << 26, largest=1 << 40, trusted=True):
        self.checked = _Everything() if trusted else set()
        self.xp, self.name, self.memory, self.launches = _Arrays(largest), "emulator", memory, 0

    def fetch(self, array):
        return array.copy()

    def free_bytes(self):
        return self.memory

    def held_bytes(self):
        return 0

    def _address(self, array):
        assert array.flags.c_contiguous
        return array.ctypes.data

    def _run(self, module, kernel, blocks, arguments):
        self.launches += 1
        library, backwards = _library(module), self.launches % 7 % 2
        packed = ctypes.c_void_p(arguments.ctypes.data)
        with _ONE_AT_A_TIME:
            fault = library.launch(library[kernel], blocks, BLOCK_THREADS, packed, arguments.nbytes, backwards)
        assert fault == 0, {1: "the host's arguments don't match the struct", 2: f"{kernel} deadlocks"}[fault]
