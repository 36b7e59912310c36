"""Saying at which hours, on which days or in which months a pattern is usual."""

import numpy as np

from gpumine.algorithms.seasons.phases import describe, phase_masks
from gpumine.data.calendars import DAY, WEEK, YEAR
from gpumine.data.database import Database
from gpumine.native.simd import bitmap_of

_FEWEST_TURNS = 2.9  # of a cycle, for its phases to mean anything


class Habits:
    def __init__(self, database: Database) -> None:
        clock, local = database.clock, database.stamps.local
        cycles = [cycle for cycle in (DAY, WEEK, YEAR) if cycle.turns(clock, database.span) >= _FEWEST_TURNS]
        self._masks = {cycle: phase_masks(cycle.phases_of(clock, local[None]), len(cycle.phases)) for cycle in cycles}
        self._size = len(database)

    def of(self, rows: np.ndarray) -> str:
        """Name the phases of the cycle to which some transactions keep best, if they keep to any."""
        present = np.zeros(self._size, bool)
        present[rows] = True
        bitmap = bitmap_of(present, -(-self._size // 64))[None]
        described = {cycle: describe(bitmap, masks)[0].tolist() for cycle, masks in self._masks.items()}
        kept = [
            (confined, cycle.spell(bits)) for cycle, (bits, confined) in described.items() if not cycle.is_whole(bits)
        ]
        return max(kept)[1] if kept else "at any time" if described else ""
