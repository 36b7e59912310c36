"""The exceptions that gpumine raises for faults that its caller can mend."""

from typing import NamedTuple, Self


class Line(NamedTuple):
    label: str
    number: int

    def __str__(self) -> str:
        return f"{self.label}, line {self.number}"


type Place = Line | str  # of a row, for messages


class GpumineError(ValueError):
    """The base of every fault in input, thresholds or options. The message names the cause."""


class InputError(GpumineError):
    """The data can't be read. `at` is the faulty row, if there is one."""

    at: Place | None = None

    @classmethod
    def of(cls, place: Place, problem: str) -> Self:
        error = cls(f"{place}: {problem}")
        error.at = place
        return error


class AmbiguousInput(InputError):
    """The data can be read in two ways, and more of it might settle which."""


class OptionError(GpumineError):
    """A threshold or option makes no sense, alone or for this data."""


class UnnamedLayout(OptionError):
    """The input is a table, and no option says how to read it. `clock` and `layout` are options to try."""

    clock = layout = ""


class LimitError(GpumineError):
    """The input or the answer is larger than a stated limit, or than memory."""


class DeviceError(GpumineError):
    """The GPU or cluster that was asked for can't be used."""


class NoDevice(DeviceError):
    """There is no GPU, as opposed to one that fails."""


class DeviceFull(DeviceError):
    """The data doesn't fit on the GPU."""


def flag(keyword: str) -> str:
    """Spell a Python keyword as its command-line option, which is how messages name both."""
    return "--" + keyword.replace("_", "-")
