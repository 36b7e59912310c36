"""What a person at a terminal sees: tables and a progress bar. Rich is imported only if one is shown."""

import sys
import time
from typing import Any

from gpumine.results.display.tables import cell_text

_PATIENCE = 0.5  # seconds before a bar appears


def print_table(shown: list[dict[str, object]], rest: str, title: str | None = None) -> None:
    from rich.console import Console
    from rich.table import Table

    console, table = Console(markup=False, emoji=False, highlight=False), Table(box=None, pad_edge=False)
    for heading, cell in shown[0].items() if shown else ():
        table.add_column(heading, justify="left" if isinstance(cell, str) else "right", overflow="fold")
    for row in shown:
        table.add_row(*map(cell_text, row.values()))
    for part in filter(None, (title, table if shown else None, rest)):
        console.print(part)


class ProgressBar:
    """A bar on stderr that appears once the work has gone on for a while, and leaves no trace."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._started = time.perf_counter()

    def show(self, doing: str, share: float) -> None:
        if self._bar is None and time.perf_counter() - self._started > _PATIENCE and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

            columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(doing, total=1.0)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(0, description=doing, completed=min(share, 0.99))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar, self._started = None, time.perf_counter()
