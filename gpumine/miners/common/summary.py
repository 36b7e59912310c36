"""The account that a miner gives of what it did."""

import sys
import time
from collections.abc import Callable

from gpumine.messages import elapsed, printable

_LABEL_WIDTH = 7


class Summary:
    """Labelled lines, and a stopwatch for the phases that they report."""

    def __init__(self, quiet: bool) -> None:
        self._lines: list[tuple[str, str | Callable[[], str]]] = []
        self._quiet, self._printed, self._started = quiet, 0, time.perf_counter()

    def say(self, label: str, text: str | Callable[[], str]) -> None:
        """Add a line. A function is called only if the summary is read, and may give nothing."""
        self._lines.append((label, text))

    def lap(self) -> str:
        started, self._started = self._started, time.perf_counter()
        return elapsed(self._started - started)

    def text(self, start: int = 0) -> str:
        lines = ((label, text if isinstance(text, str) else text()) for label, text in self._lines[start:])
        return "\n".join(f"{label:<{_LABEL_WIDTH}}{printable(text)}" for label, text in lines if text)

    def flush(self) -> None:
        """Print the lines that haven't been yet."""
        if not self._quiet:
            print(self.text(self._printed), file=sys.stderr, flush=True)
            self._printed = len(self._lines)


def said_in(text: str, label: str) -> list[str]:
    return [line[_LABEL_WIDTH:] for line in text.splitlines() if line[:_LABEL_WIDTH].rstrip() == label]
