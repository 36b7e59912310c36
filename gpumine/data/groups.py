"""Several databases that were read as one, such as a table's machines, cities or customers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.data.database import Database, with_items
from gpumine.messages import counted, listed, printable

_TAG = "\0group "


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

    @cached_property
    def _items(self) -> frozenset[str]:
        return frozenset(self.whole.items)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __getitem__(self, label: str) -> Database:
        number = self._numbers[label]
        start, stop = self.starts[number : number + 2].tolist()
        part, missing = replace(self.whole, missing=None).part(start, stop), self.whole.missing
        used, codes = np.unique(part.codes, return_inverse=True)
        return replace(
            part,
            codes=codes.astype(np.int32),
            names=part.names.take(used),
            places=None if part.places is None else part.places[used],
            missing=missing and missing.of_items(used, start, stop),
            notes=[],
            peers_items=self._items,
        )

    def __repr__(self) -> str:
        return "\n".join([f"<{self}>", *(f"note: {printable(note)}" for note in self.notes)])

    def __str__(self) -> str:
        sizes = f"{counted(len(self.whole), 'transaction')} and {counted(len(self.names), 'item')}"
        first = listed(self.labels[:4].to_pylist()) + ", ..." * (len(self) > 4)
        return f"{counted(len(self), 'group')} ({first}), with {sizes}"


def with_tags(database: Database, groups: np.ndarray, labels: pa.Array) -> Database:
    """Give each transaction an item that names its group, so that a stream can carry all groups as one."""
    tags = ItemLists(range(len(groups) + 1), groups, pc.binary_join_element_wise(_TAG, labels, ""))
    return with_items(database, tags, np.arange(len(groups)))


def by_tags(database: Database) -> Mapping[str, Database]:
    """Undo `with_tags`."""
    is_tag = pc.starts_with(database.names, _TAG).to_numpy(zero_copy_only=False)[database.codes]
    used, groups = np.unique(database.codes[is_tag], return_inverse=True)
    rows, offsets = np.argsort(groups, kind="stable"), database.offsets - np.arange(len(database) + 1)
    _, offsets, codes, _ = database.transactions._replace(offsets=offsets, items=database.codes[~is_tag]).take(rows)
    whole = Database(database.stamps[rows], offsets, codes, database.names)
    labels = pc.utf8_slice_codeunits(database.names.take(used), len(_TAG))
    return Groups(whole, np.searchsorted(groups[rows], np.arange(len(used) + 1)), labels)
