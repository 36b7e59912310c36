"""Transactions in time order: what every reader makes and every miner takes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.algorithms.itemsets.items import rows_with
from gpumine.algorithms.transactions import Transactions
from gpumine.data.assembly import Contents, ItemLists, appended, arranged, stacked
from gpumine.data.clock import Clock, Stamps, Time, joined
from gpumine.data.grid import Grid
from gpumine.data.matrices import matrix_rows
from gpumine.data.missing import Missing
from gpumine.data.names import item_names
from gpumine.errors import OptionError
from gpumine.messages import closest, counted, printable


@dataclass(frozen=True, eq=False, repr=False)
class Database:
    """Timestamped sets of items. Make one with `gpumine.read` or `Database.from_matrix`.

    `len(db)` counts the transactions, and iterating gives (time, items) pairs.
    """

    stamps: Stamps
    offsets: np.ndarray
    codes: np.ndarray
    names: pa.Array  # in code-point order
    places: np.ndarray | None = None  # where items come from columns, these numbers rise in column order
    notes: list[str] = field(default_factory=list)  # what the reader decided or left out
    levels: dict[str, tuple[float, float]] = field(default_factory=dict)  # with `bins`, each item's values
    grid: Grid | None = None  # for a track, whose items are its cells
    missing: Missing | None = None  # for readings, those that weren't taken
    since: int | None = None  # the tick from which it was read, if that was given
    owners: Mapping[str, str] = field(default_factory=dict)  # for readings, the sensor or station of each item
    peers_items: Collection[str] = ()  # for one of some groups, the items of them all

    @staticmethod
    def from_matrix(matrix: object, times: Any = None, items: Iterable[object] | None = None) -> "Database":
        """Take a boolean NumPy, SciPy-sparse or CuPy matrix, one row a transaction.

        Rows are numbered from 1 unless there are `times`, and columns from 0 unless there are `items`.
        """
        return assemble(*matrix_rows(matrix, times, items))

    def __len__(self) -> int:
        return len(self.stamps)

    def __iter__(self) -> Iterator[tuple[Time, list[str]]]:
        for row, time in enumerate(self.times):
            yield time, [self.items[code] for code in sorted(self.codes[self.offsets[row] : self.offsets[row + 1]])]

    def __repr__(self) -> str:
        return "\n".join([f"<Database of {self}>", *(f"note: {printable(note)}" for note in self.notes)])

    def __str__(self) -> str:
        first, last = self.stamps.label(0), self.stamps.label(-1)
        return f"{counted(len(self), 'transaction')}, {counted(len(self.names), 'item')}, from {first} to {last}"

    @cached_property
    def items(self) -> list[str]:
        """The item names, in the order that results list them."""
        return list(self.names.to_pylist())

    @property
    def times(self) -> list[Time]:
        return self.stamps.to_list()

    @property
    def clock(self) -> Clock:
        return self.stamps.clock

    @property
    def start(self) -> int:
        """The tick from which an itemset's first gap runs."""
        return int(self.stamps.ticks[0]) if self.since is None else self.since

    @property
    def span(self) -> int:
        return int(self.stamps.ticks[-1]) - int(self.stamps.ticks[0])

    @property
    def transactions(self) -> Transactions:
        return Transactions(self.stamps.ticks, self.offsets, self.codes, len(self.names))

    def part(self, start: int, stop: int) -> "Database":
        """Give some consecutive transactions. They keep the names of all."""
        offsets = self.offsets[start : stop + 1]
        codes = self.codes[offsets[0] : offsets[-1]]
        missing = self.missing and self.missing.part(start, stop)
        return replace(self, stamps=self.stamps[start:stop], offsets=offsets - offsets[0], codes=codes, missing=missing)

    def has(self, names: list[str]) -> bool:
        return not names or not pc.index_in(pa.array(names), self.names).null_count

    def find(self, items: Iterable[object]) -> tuple[int, ...]:
        """Give the codes of some items, or refuse one that never occurs."""
        wanted = item_names(items)
        if not wanted:
            return ()
        codes = pc.index_in(pa.array(wanted, pa.string()), self.names).to_pylist()
        if None in codes:
            name = wanted[codes.index(None)]
            raise OptionError(f"there is no item {name!r} in the data{closest(name, self.items)}")
        return tuple(sorted(set(codes)))

    def rows_with(self, items: Iterable[object]) -> np.ndarray:
        return rows_with(self.transactions, self.find(items))

    def occurrences(self, items: Iterable[object]) -> list[Time]:
        """List the timestamps of the transactions that hold all of `items`, repeats included."""
        return self.stamps[self.rows_with(items)].to_list()


def assemble(stamps: Stamps, cells: ItemLists, groups: np.ndarray | None = None, columnar: bool = False) -> Database:
    return Database(*arranged(stamps, cells, groups, columnar))


def cells_in(database: Database) -> ItemLists:
    return ItemLists(database.offsets, database.codes, database.names)


def with_items(database: Database, cells: ItemLists, transactions: np.ndarray) -> Database:
    """Add each row of `cells` to one of the transactions. The new items belong to no series."""
    old, numbers = cells_in(database), np.concatenate([np.arange(len(database)), transactions])
    order = np.arange(len(old.names)) if database.places is None else np.argsort(database.places)
    old = ItemLists(old.offsets, np.argsort(order)[old.codes], old.names.take(order))
    new = assemble(Stamps(numbers), stacked([old, cells]), numbers, database.places is not None)
    missing = database.missing
    if missing:
        codes = np.asarray(pc.index_in(new.names, database.names).fill_null(-1))
        missing = replace(missing, series_of=np.append(missing.series_of, -1)[codes])
    return replace(database, offsets=new.offsets, codes=new.codes, names=new.names, places=new.places, missing=missing)


def concatenated(parts: Sequence[Database]) -> Database:
    """Put two or more databases end to end, without the names that none uses. It is quickest if the first is most."""
    old, *rest = parts
    new = rest[0] if len(rest) == 1 else assemble(joined([part.stamps for part in rest]), stacked(map(cells_in, rest)))
    return Database(*appended(*(Contents(each.stamps, each.offsets, each.codes, each.names) for each in (old, new))))
