"""What a search has to offer, to run on any back end."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gpumine.errors import DeviceError
from gpumine.runtime.device import Device, cuda_faults
from gpumine.runtime.scheduler import Job, Outcome, Threads, schedule


class Specimen(NamedTuple):
    """A small piece of work. `whole_rows` turns all its results into something that can be compared."""

    work: "Work"
    query: object
    whole_rows: Callable[[list[Any]], object]


class Work(Protocol):
    """A search, prepared, that can run anywhere. Pickling it sends only its input."""

    unsuited_to_gpu: str  # why, or empty

    def tasks(self) -> list[Any]: ...

    def halves(self, task: Any) -> list[Any]:
        """Cut a task without running it, for GPUs to share; one that can't be cut stays alone."""

    @property
    def on_cpu(self) -> Job: ...

    def on_gpu(self, device: Device, task: Any, query: Callable[[], Any]) -> Iterator[Outcome]:
        """Run a task to its end. A remainder that only the CPU can take up gives no outcome."""

    @property
    def variant(self) -> Hashable:
        """Work of one variant takes the same paths through the same kernels."""

    def specimens(self) -> Iterable[Specimen]:
        """Give some work of this variant, for a GPU to be checked on."""


@runtime_checkable
class Probed(Protocol):
    def share_done(self, query: Any, seconds: float) -> float:
        """Estimate, in about `seconds`, what share of the work this process's threads have done."""


def size_of(result: object) -> int:
    return sum(map(size_of, result)) if isinstance(result, tuple | list) else int(getattr(result, "nbytes", 0))


def run_on_gpu(work: Work, device: Device, task: object, query: Callable[[], object]) -> Iterator[Outcome]:
    """Run a task, once the device has given the CPU's rows for this variant of work."""
    with cuda_faults():
        if work.variant not in device.checked:
            for specimen in work.specimens():
                _check(specimen, device)
            device.checked.add(work.variant)
        yield from work.on_gpu(device, task, query)


def _check(specimen: Specimen, device: Device) -> None:
    work, query, whole_rows = specimen
    on_cpu = schedule(work.on_cpu, work.tasks(), lambda: query, Threads(1))
    on_gpu = (outcome for task in work.tasks() for outcome in work.on_gpu(device, task, lambda: query))
    expected, found = (whole_rows([outcome.result for outcome in outcomes]) for outcomes in (on_cpu, on_gpu))
    if found != expected:
        raise DeviceError(f"the GPU failed ({device.name} and the CPU disagree on a test problem)")
