"""What a search has to offer, to run on any back end."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from gpumine.engine.cuda import probe
from gpumine.engine.cuda.device import Device
from gpumine.engine.spread import Job, Outcome
from gpumine.errors import DeviceError


class Work(Protocol):
    """A search, prepared, that can run anywhere. Pickling it sends only its input."""

    unsuited_to_gpu: str  # why, or empty

    def tasks(self) -> list[Any]: ...

    def halves(self, task: Any) -> list[Any]:
        """Cut a task without running it, for GPUs to share; one that can't be cut stays alone."""

    @property
    def on_cpu(self) -> Job: ...

    def on_gpu(self, device: Device, task: Any, query: Callable[[], Any]) -> Iterator[Outcome] | None:
        """Run a task to its end; None if it is a remainder that only the CPU can take up."""


def size_of(result: Any) -> int:
    return sum(map(size_of, result)) if isinstance(result, tuple | list) else int(getattr(result, "nbytes", 0))


def gpu_for(device: str, unsuited: str = "") -> Device | str:
    """Give the GPU if it is to be used, or the reason why the CPU is."""
    if device == "cpu" or (device == "auto" and unsuited):
        return unsuited
    found = probe.find_device()
    if device == "cuda" and isinstance(found, str):
        raise DeviceError(f"--device cuda: {found}")
    return found
