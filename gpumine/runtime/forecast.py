"""How far a long job has got, and how long it may take."""

import time
from collections.abc import Callable

PATIENCE = 4.0  # seconds before the first estimate
WORTH_WARNING = 30.0  # seconds

_PROBING = 0.05  # of the time that the job has taken
_LEAST_SHARE = 1e-30


class Forecast:
    """Follows the searches of one call. `show` gets the share that is done, and `warn`, once, the seconds left.

    The share of a tree's branches that have been visited says little about the share of its work. So
    each time that the call's age doubles, the search is asked to estimate that by probing.
    """

    def __init__(self, show: Callable[[float], None], warn: Callable[[float], None]) -> None:
        self._show, self._warn = show, warn
        self._call_began: float | None = None
        self._due, self._warned = PATIENCE, False
        self.begin()

    def begin(self) -> None:
        self._search_began: float | None = None
        self._seconds_in_all: float | None = None

    def update(self, visited: float, probe: Callable[[float], float | None]) -> None:
        """`probe` may take some seconds to estimate the share of the work that is done."""
        now = time.perf_counter()
        self._call_began = self._call_began or now  # from the first result, which may have waited for a compiler
        self._search_began = self._search_began or now
        age, elapsed = now - self._call_began, now - self._search_began
        if age > self._due and elapsed > PATIENCE / 4:
            self._due = 2 * age
            self._seconds_in_all = elapsed / max(probe(_PROBING * min(age, 60)) or visited, _LEAST_SHARE)
            if not self._warned and self._seconds_in_all - elapsed > WORTH_WARNING:
                self._warned = True
                self._warn(self._seconds_in_all - elapsed)
        self._show(min(elapsed / self._seconds_in_all if self._seconds_in_all else visited, 1.0))
