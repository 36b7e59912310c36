"""Facts about this machine and process, to record beside a measurement."""

import os
import platform
import re
import sys
from pathlib import Path

import numba
import numpy as np
import psutil
import pyarrow

import gpumine
from gpumine.runtime.machine import all_cores


def peak_bytes() -> int:
    status = Path("/proc/self/status")  # on Linux, getrusage would count the parent's peak too
    if peak := re.search(r"VmHWM:\s*(\d+)", status.read_text() if status.exists() else ""):
        return int(peak[1]) * 1024
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def processor() -> str:
    described = Path("/proc/cpuinfo").read_text() if os.path.exists("/proc/cpuinfo") else ""
    name = described.partition("model name")[2].partition(":")[2].partition("\n")[0].strip()
    return f"{name or platform.processor() or platform.machine()}, {all_cores()} cores"


def versions() -> str:
    libraries = (f"{module.__name__} {module.__version__}" for module in (gpumine, numba, np, pyarrow))
    return ", ".join([*libraries, f"Python {platform.python_version()}"])
