"""Patterns as rows of numbers, which is how every search gives them."""

from typing import NamedTuple

import numpy as np

from gpumine.native.memory import empty


class Rows(NamedTuple):
    """Patterns with their measures. Row r has `items[offsets[r]:offsets[r + 1]]`.

    miner          items                                      measure                detail
    periodic       rising items                               period-support         0
    frequent       rising items                               support - 1            0
    recurring      rising items                               in spells - 1          0
    rules          the antecedent                             its support            the consequent
    transitional   rising items                               occurrences before     rows before
    cycles         offset, item, offset, item...              unused                 period
    seasonal       events, relations, phases, seasons         seasons                events
    """

    offsets: np.ndarray
    items: np.ndarray
    support: np.ndarray
    measure: np.ndarray
    detail: np.ndarray

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.support)

    def as_tuples(self) -> list[tuple[int, ...]]:
        """Give (support, measure, detail, *items) for each row."""
        measures = zip(self.support.tolist(), self.measure.tolist(), self.detail.tolist(), strict=True)
        return [
            (*each, *self.items[self.offsets[at] : self.offsets[at + 1]].tolist()) for at, each in enumerate(measures)
        ]


def empty_rows(count: int, items: int) -> Rows:
    offsets = empty(count + 1, np.int32)
    offsets[0] = 0
    return Rows(offsets, empty(items, np.int32), empty(count, np.int64), empty(count, np.int64), empty(count, np.int32))
