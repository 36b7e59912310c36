"""Advice that has been tried: each setting that is suggested has first been seen to finish."""

from collections.abc import Callable, Mapping, Sequence, Sized
from typing import NamedTuple

from gpumine.errors import GpumineError, LimitError, flag
from gpumine.messages import counted
from gpumine.runtime.machine import time_limit

READABLE_ROWS = 1000
LISTABLE_ROWS = 1_000_000

_TRIAL_SECONDS = 0.25
_TRIALS = 7  # of one keyword


class Retry(NamedTuple):
    """A miner's call on data that has been read, and the values to try for some keywords, strictest first."""

    miner: Callable[..., Sized | int]
    data: object
    keywords: Mapping[str, object]
    ladders: Mapping[str, Sequence[object]]

    def suggestions(self, most_rows: int) -> list[str]:
        """Give for each keyword the loosest value that soon finds something, and not too much."""
        found = ((keyword, self._loosest(keyword, most_rows)) for keyword in self.ladders)
        return [f"{flag(keyword)} {best[0]} ({counted(best[1], 'row')})" for keyword, best in found if best]

    def _loosest(self, keyword: str, most_rows: int) -> tuple[object, int] | None:
        values, best = self.ladders[keyword], None
        low, high = 0, len(values)
        for _ in range(_TRIALS):
            if low >= high:
                break
            middle = (low + high) // 2
            rows = self._rows({keyword: values[middle], "max_patterns": most_rows})
            if rows is None:
                high = middle
            else:
                low, best = middle + 1, (values[middle], rows) if rows else best
        return best

    def _rows(self, changed: Mapping[str, object]) -> int | None:
        """Give None for a call that is too long or too large, and 0 for one whose options conflict."""
        try:
            with time_limit(_TRIAL_SECONDS):
                found = self.miner(self.data, **{**self.keywords, **changed, "device": "cpu"})
        except (TimeoutError, LimitError):
            return None
        except GpumineError:
            return 0
        return found if isinstance(found, int) else len(found)


def falling(highest: int, lowest: int) -> list[int]:
    """Give thresholds from `highest` down to `lowest`, a few percent apart."""
    values = [highest] if highest >= lowest else []
    while values and values[-1] > lowest:
        values.append(max(lowest, values[-1] - max(1, values[-1] // 32)))
    return values
