"""The year, the week and the day, and their parts as people name them."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gpumine.data.clock import Clock
from gpumine.messages import DAYS, MONTHS


@dataclass(frozen=True)
class Cycle:
    name: str
    seconds: int
    granule: str  # that suits its seasons
    unit: str  # NumPy's, for its phases
    first: int  # the phase of the start of 1970
    phases: tuple[str, ...]

    def phases_of(self, clock: Clock, local: np.ndarray) -> np.ndarray:
        return (clock.wall(local).astype(f"datetime64[{self.unit}]").view(np.int64) + self.first) % len(self.phases)

    def turns(self, clock: Clock, span: int) -> float:
        return span / clock.per_unit / self.seconds

    def is_whole(self, bits: int) -> bool:
        return bits == (1 << len(self.phases)) - 1

    def spell(self, bits: int) -> str:
        """Name some phases, as in "Oct–Mar" or "07:00–10:00, 17:00–19:00"."""
        count = len(self.phases)
        held = [bool(bits >> phase & 1) for phase in range(count)]
        if self.is_whole(bits):
            return f"all {self.name}"
        order = [(held.index(False) + step) % count for step in range(count)]
        runs = sorted(list(run) for inside, run in groupby(order, held.__getitem__) if inside)
        ends = [(run[0], (run[-1] + (self.unit == "h")) % count) for run in runs]  # an hour is named by its start
        return ", ".join("–".join(self.phases[phase] for phase in dict.fromkeys(end)) for end in ends)


YEAR = Cycle("year", 31_557_600, "1d", "M", 0, tuple(MONTHS))
WEEK = Cycle("week", 604_800, "1h", "D", 3, tuple(DAYS))
DAY = Cycle("day", 86_400, "15min", "h", 0, tuple(f"{hour:02}:00" for hour in range(24)))
