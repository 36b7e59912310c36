"""Coarsening the clock."""

from dataclasses import replace

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps
from gpumine.data.database import Database, assemble
from gpumine.data.steps import Steps, steps_of
from gpumine.data.thresholds import Amount


class Resampler:
    """Moves timestamps to the start of their step. The steps are laid out from the first input."""

    def __init__(self, size: Amount | None) -> None:
        self._size = size
        self._steps: Steps | None = None

    def pooled(self, stamps: Stamps, cells: ItemLists, notes: list[str]) -> Database:
        """Make one transaction of the rows in each step."""
        coarse = self.apply(stamps)
        return replace(assemble(coarse, cells, None if self._size is None else coarse.ticks), notes=notes)

    def apply(self, stamps: Stamps) -> Stamps:
        if self._size is None:
            return stamps
        steps = self._steps = self._steps or steps_of(self._size, stamps)
        stamps = stamps.refined(steps.clock.digits)
        index = steps.index(stamps)
        local = steps.start(index).refined(stamps.clock.digits).ticks
        if stamps.shifted is None:
            return Stamps(local, stamps.clock)
        # The hour that daylight saving repeats is two hours, but its day is one day, as long as any other.
        if steps.monthly or steps.size > 3600 * stamps.clock.per_unit:
            return Stamps(local, replace(stamps.clock, calendar=True), local)
        return Stamps(local - (stamps.shifted - stamps.ticks), stamps.clock, local)
