"""Several databases that were read as one, such as a table's machines, cities or customers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from gpumine.data.database import Database
from gpumine.messages import counted, listed, printable


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Mapping[str, Database]):
    """A mapping from each group's name to its database. Make one with `gpumine.read(..., by=...)`."""

    whole: Database  # the groups end to end, so its times rise only within each
    starts: np.ndarray  # of each group's transactions, and the end of the last
    labels: pa.Array

    @property
    def notes(self) -> list[str]:
        return self.whole.notes

    @property
    def names(self) -> pa.Array:
        return self.whole.names

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels.to_pylist())}

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __getitem__(self, label: str) -> Database:
        number = self._numbers[label]
        part = self.whole.part(int(self.starts[number]), int(self.starts[number + 1]))
        used, codes = np.unique(part.codes, return_inverse=True)
        places = None if part.places is None else part.places[used]
        missing = part.missing and replace(part.missing, series_of=part.missing.series_of[used])
        names = part.names.take(used)
        return replace(part, codes=codes.astype(np.int32), names=names, places=places, missing=missing, notes=[])

    def __repr__(self) -> str:
        return "\n".join([f"<{self}>", *(f"note: {printable(note)}" for note in self.notes)])

    def __str__(self) -> str:
        sizes = f"{counted(len(self.whole), 'transaction')} and {counted(len(self.names), 'item')}"
        first = listed(self.labels[:4].to_pylist()) + ", ..." * (len(self) > 4)
        return f"{counted(len(self), 'group')} ({first}), with {sizes}"
