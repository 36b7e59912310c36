"""Mining the windows of a stream that are due together."""

import time
from collections.abc import Callable, Iterator

from gpumine.miners.stream.windows import WindowRows
from gpumine.runtime.machine import Machine, time_limit
from gpumine.runtime.scheduler import in_order

# A briefer window is mostly Python, which threads can't share. A longer one can use them all by itself.
_BRIEFEST, _LONGEST = 0.0005, 0.05


class Bursts[T]:
    """Mines short windows side by side, a thread each, and gives any other the whole machine."""

    def __init__(self, mine: Callable[[WindowRows, Machine], T], machine: Machine) -> None:
        self._mine, self._machine, self._short = mine, machine, False

    def answers(self, burst: Iterator[WindowRows]) -> Iterator[T]:
        machine = self._machine
        for held_rows in burst:
            started = time.perf_counter()
            answer = self._mine(held_rows, machine)
            self._short = _BRIEFEST <= time.perf_counter() - started < _LONGEST
            yield answer
            if machine.threads > 1 and machine.device != "cuda":
                rest = iter(lambda: next(burst, None) if self._short else None, None)
                for tried, outcome in in_order(self._attempt, rest, machine.threads):
                    yield self._mine(tried, machine) if outcome is None else outcome

    def _attempt(self, held_rows: WindowRows) -> tuple[WindowRows, T | None]:
        """Mine a window on this thread alone, unless it or another proves long."""
        alone = Machine("cpu")
        try:
            with time_limit(2 * _LONGEST * self._short):
                return held_rows, self._mine(held_rows, alone)
        except TimeoutError:
            self._short = False
            return held_rows, None
        finally:  # an answer too large to hold is searched again when it is read
            alone.threads = self._machine.threads
