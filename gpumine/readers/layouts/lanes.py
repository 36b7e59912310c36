"""Reading many groups at once.

Each gets a lane of its own on a made-up clock, so every layout works as it does for one.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.clock import Stamps
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.readers.columns.table import Table

_NO_GROUP = "(missing)"


def group_codes(table: Table, columns: list[str]) -> tuple[np.ndarray, pa.Array]:
    """Number the rows' groups in the order of their names."""
    codes, names = table.joined_labels(columns, _NO_GROUP)
    order = pc.sort_indices(names).to_numpy()
    return np.argsort(order)[codes], names.take(order)


def renumbered(numbers: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number rows, or transactions, from 1 as they first appear in each group."""
    numbers = np.asarray(pc.dictionary_encode(groups * (numbers.max() + 1) + numbers).indices, np.int64)
    distinct, rank = np.unique(groups * (numbers.max() + 1) + numbers, return_inverse=True)
    firsts = np.searchsorted(distinct, np.arange(groups.max() + 1) * (numbers.max() + 1))
    return np.asarray(rank - firsts[groups] + 1)


class Lanes:
    """A made-up tick is a rank among the distinct pairs of a group and a time."""

    def __init__(self, groups: np.ndarray, labels: pa.Array, stamps: Stamps) -> None:
        times, ranks = np.unique(stamps.ticks, return_inverse=True)
        _, firsts, ticks = np.unique(groups * len(times) + ranks, return_index=True, return_inverse=True)
        self.stamps, self.labels = Stamps(ticks), labels
        self._groups, self._times = groups[firsts], stamps[firsts]

    def group_of(self, made_up: Stamps) -> np.ndarray:
        return np.asarray(self._groups[made_up.ticks])

    def actual(self, made_up: Stamps) -> Stamps:
        return self._times[made_up.ticks]

    def starts(self, made_up: Stamps) -> np.ndarray:
        """Give where each group starts among some rising ticks, and where the last one ends."""
        return np.searchsorted(self.group_of(made_up), np.arange(len(self.labels) + 1))

    def parted(self, database: Database) -> Groups:
        return Groups(replace(database, stamps=self.actual(database.stamps)), self.starts(database.stamps), self.labels)
