"""Events that last."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gpumine.data.clock import Stamps
from gpumine.messages import counted


@dataclass(frozen=True, eq=False)
class Intervals:
    """Events that last, as `gpumine.read(..., intervals=True)` gives them for `gpumine.seasonal`."""

    starts: Stamps
    ends: Stamps
    events: np.ndarray
    names: pa.Array  # in code-point order
    granules: np.ndarray | None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.events)

    def __str__(self) -> str:
        first, last = map(self.starts.clock.label, (self.starts.local.min(), self.ends.local.max()))
        return f"{counted(len(self), 'interval')}, {counted(len(self.names), 'event')}, from {first} to {last}"
