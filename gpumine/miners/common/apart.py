"""Mining each group apart, with any miner."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from gpumine.algorithms.rows.answers import TooMany
from gpumine.errors import GpumineError, InputError, OptionError
from gpumine.messages import counted
from gpumine.miners.common.run import Run
from gpumine.miners.common.summary import said_in
from gpumine.results.groups import GroupResults
from gpumine.results.result import Result
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import in_order

_LARGE = 20_000  # transactions, from which a group has the whole machine to itself
_KEPT = 20  # results of single groups, for display
_SLOW = 0.05  # seconds, after which one is kept anyway


class Parted[T](Protocol):
    """Some groups by name, and the row at which each starts."""

    @property
    def starts(self) -> np.ndarray: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[str]: ...

    def __getitem__(self, label: str, /) -> T: ...


class Found(NamedTuple):
    """The rows of some groups, and each row's group by number."""

    table: pa.Table
    groups: np.ndarray


class Apart[T]:
    """Mines some groups one by one. A group that the miner refuses is only counted, unless all are."""

    def __init__(self, run: Run, groups: Parted[T], mine: Callable[[T, Machine, bool], Result | int]) -> None:
        self._run, self._groups, self._mine, self.labels = run, groups, mine, list(groups)
        self._refusals: dict[str, GpumineError] = {}
        self._results: dict[str, Result] = {}

    def each(self, numbers: Iterable[int], sizes: np.ndarray, counting: bool) -> Iterator[Found | int]:
        """Give small groups a thread each, and then large ones all."""
        machine, numbers = self._run.machine, list(numbers)
        shared = machine.client is None and machine.device != "cuda" and len(numbers) >= 2 * machine.threads
        small = [number for number in numbers if shared and sizes[number] < _LARGE]
        yield from in_order(lambda number: self._one(number, Machine("cpu"), counting), small, machine.threads)
        yield from (self._one(number, machine, counting) for number in sorted({*numbers} - {*small}))

    def _one(self, number: int, machine: Machine, counting: bool) -> Found | int:
        label, started = self.labels[number], time.perf_counter()
        try:
            found = self._mine(self._groups[label], machine, counting)
        except (InputError, OptionError) as error:
            self._refusals[label] = error
            return 0
        if isinstance(found, int):
            return found
        if len(self._results) < _KEPT or time.perf_counter() - started > _SLOW:
            self._results[label] = found
        return Found(found.to_arrow(), np.full(len(found), number))

    def _result_of(self, label: str) -> Result:
        if label not in self._results:
            found = self._mine(self._groups[label], Machine("cpu", self._run.machine.threads), False)
            assert isinstance(found, Result)
            self._results[label] = found
        return self._results[label]

    def gathered(self, outcomes: Iterable[Found | int]) -> pa.Table | int:
        """Put the rows in the order of their groups, or add up their counts."""
        parts, total = [], 0
        for outcome in outcomes:
            total += outcome if isinstance(outcome, int) else len(outcome.table)
            parts += [] if isinstance(outcome, int) else [outcome]
            if parts and total > self._run.limit:
                raise TooMany
        self._report_refusals()
        if not parts:
            return total
        numbers = np.concatenate([part.groups for part in parts])
        table = pa.concat_tables([part.table for part in parts], promote_options="permissive").combine_chunks()
        table = table.add_column(0, "group", pa.array(self.labels, pa.string()).take(numbers))
        return table if (numbers[1:] >= numbers[:-1]).all() else table.take(np.argsort(numbers, kind="stable"))

    def _report_refusals(self) -> None:
        if self._refusals:
            label, error = min(self._refusals.items(), key=lambda refusal: refusal[0])
            if len(self._refusals) == len(self.labels):
                raise error
            self._run.say(
                "note", f"{counted(len(self._refusals), 'group')} couldn't be mined, such as {label}: {error}"
            )

    def example(self) -> str:
        """Name a group that could be mined."""
        return next(label for label in self.labels if label not in self._refusals)

    def example_says(self, label: str) -> str:
        """Give what that group's own summary has under a label."""
        said = said_in(self._result_of(self.example()).summary, label)
        return f"in {self.example()}, {'; '.join(said)}" if said else ""

    def advice(self) -> str:
        return self.example_says("advice")

    def delivered(self, found: pa.Table | int) -> Result | int:
        if isinstance(found, int):
            return self._run.total(found, self.advice)
        example = self._result_of(self.example())
        result = GroupResults(found, type(example), self._result_of, self._run.machine.threads)
        self._run.say("groups", f"{len(result.sizes):,} of {len(self.labels):,} have {example.noun}s")
        return self._run.deliver(result, self.advice)
