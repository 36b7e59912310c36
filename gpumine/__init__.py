"""gpumine finds temporal patterns in timestamped data, on a GPU or on CPUs."""

import importlib
from typing import TYPE_CHECKING, Any

from gpumine.errors import DeviceError, GpumineError, InputError, LimitError, OptionError

if TYPE_CHECKING:
    from gpumine.data.database import Database
    from gpumine.data.groups import Groups
    from gpumine.experiments.generate import generate
    from gpumine.experiments.sweep import sweep
    from gpumine.miners.cycles import cycles
    from gpumine.miners.frequent import frequent
    from gpumine.miners.info import info
    from gpumine.miners.periodic import periodic
    from gpumine.miners.periods import periods
    from gpumine.miners.recurring import recurring
    from gpumine.miners.rules import rules
    from gpumine.miners.seasonal import seasonal
    from gpumine.miners.stream import stream
    from gpumine.miners.transitional import transitional
    from gpumine.readers.whole import read
    from gpumine.results.result import Result
    from gpumine.samples import sample

__version__ = "0.1.0"

__all__ = [
    "Database",
    "DeviceError",
    "GpumineError",
    "Groups",
    "InputError",
    "LimitError",
    "OptionError",
    "Result",
    "cycles",
    "frequent",
    "generate",
    "info",
    "periodic",
    "periods",
    "read",
    "recurring",
    "rules",
    "sample",
    "seasonal",
    "stream",
    "sweep",
    "transitional",
]

# Numba and Arrow take most of a second to import, so each name is loaded when it is first used.
_HOMES = {
    "Database": "data.database",
    "Groups": "data.groups",
    "Result": "results.result",
    "generate": "experiments.generate",
    "read": "readers.whole",
    "sample": "samples",
    "sweep": "experiments.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gpumine' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpumine.{_HOMES.get(name, f'miners.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
