"""Transactions in time order: what every reader makes and every miner takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.clock import MOST_TICKS, Clock, Stamps
from gpumine.engine.jit import kernel, spans
from gpumine.engine.memory import empty
from gpumine.engine.query import UNLIMITED, Transactions
from gpumine.engine.root import rows_with
from gpumine.errors import LimitError, OptionError
from gpumine.wording import closest, counted


class Cells(NamedTuple):
    """Rows of items as a reader finds them: row r has `codes[offsets[r]:offsets[r + 1]]`.

    Codes index `names`. A code of -1 or a null name is no item, and both may repeat.
    """

    offsets: Any  # an array, or a range if all rows are as long
    codes: np.ndarray
    names: pa.Array


def stacked(parts: Sequence[Cells]) -> Cells:
    """Put rows end to end. Codes of -1 stay so."""
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    firsts = np.cumsum([0] + [len(part.names) for part in parts], dtype=np.int32)
    codes = [part.codes + first | part.codes >> 31 for part, first in zip(parts, firsts, strict=False)]
    return Cells(
        np.cumsum(lengths), np.concatenate(codes), pa.concat_arrays([part.names.cast(pa.string()) for part in parts])
    )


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
    grid: Any = None  # for a track, the `Grid` whose cells are the items

    @staticmethod
    def from_matrix(matrix: Any, times: Any = None, items: Iterable[Any] | None = None) -> "Database":
        """Take a boolean NumPy, SciPy-sparse or CuPy matrix, one row a transaction.

        Rows are numbered from 1 unless there are `times`, and columns from 0 unless there are `items`.
        """
        from gpumine.readers.memory import read_matrix

        return read_matrix(matrix, times, items)

    def __len__(self) -> int:
        return len(self.stamps)

    def __iter__(self) -> Iterator[tuple[Any, list[str]]]:
        for row, time in enumerate(self.times):
            yield time, [self.items[code] for code in sorted(self.codes[self.offsets[row] : self.offsets[row + 1]])]

    def __repr__(self) -> str:
        return f"<Database of {self}>"

    def __str__(self) -> str:
        first, last = (self.clock.label(self.stamps.local[end]) for end in (0, -1))
        return f"{counted(len(self), 'transaction')}, {counted(len(self.names), 'item')}, from {first} to {last}"

    @cached_property
    def items(self) -> list[str]:
        """The item names, in the order that results list them."""
        return list(self.names.to_pylist())

    @property
    def times(self) -> list[Any]:
        return self.stamps.to_list()

    @property
    def clock(self) -> Clock:
        return self.stamps.clock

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
        return replace(self, stamps=self.stamps[start:stop], offsets=offsets - offsets[0], codes=codes)

    @property
    def cells(self) -> Cells:
        return Cells(self.offsets, self.codes, self.names)

    def has(self, names: list[str]) -> bool:
        return not names or not pc.index_in(pa.array(names), self.names).null_count

    def find(self, items: Iterable[Any]) -> tuple[int, ...]:
        """Give the codes of some items, or refuse one that never occurs."""
        wanted = item_names(items)
        if not wanted:
            return ()
        codes = pc.index_in(pa.array(wanted, pa.string()), self.names).to_pylist()
        if None in codes:
            name = wanted[codes.index(None)]
            raise OptionError(f"there is no item {name!r} in the data{closest(name, self.items)}")
        return tuple(sorted(set(codes)))

    def rows_with(self, items: Iterable[Any]) -> np.ndarray:
        return rows_with(self.transactions, self.find(items))

    def occurrences(self, items: Iterable[Any]) -> list[Any]:
        """List the timestamps of the transactions that hold all of `items`, repeats included."""
        return self.stamps[self.rows_with(items)].to_list()


def item_names(items: Any) -> list[str]:
    """Name one item, or each of several."""
    return [item_name(item) for item in ([items] if isinstance(items, str) or not np.iterable(items) else items)]


def item_name(item: Any) -> str:
    # A whole float is usually an integer that NaN padding has turned into one.
    return str(int(item)) if isinstance(item, float | np.floating) and item.is_integer() else str(item)


def assemble(
    stamps: Stamps, cells: Cells, groups: np.ndarray | None = None, columnar: bool = False, **details: Any
) -> Database:
    """Sort rows by time, name each item once, and count it once in a transaction.

    Rows that have the same value in `groups` are pooled, at the earliest of their times.
    """
    if max(len(stamps), len(cells.codes)) >= UNLIMITED:
        raise LimitError(f"a database holds at most {UNLIMITED - 1:,} transactions, and as many item occurrences")
    order, bounds = _arrange(stamps.ticks, groups)
    raw = np.require(cells.codes, np.int32, "C").view()
    raw.flags.writeable = False  # as Arrow's are, so that one compiled kernel serves both
    used = np.zeros(len(cells.names) + 1, bool)
    _mark(raw, used)
    places = np.flatnonzero(used[:-1])
    names = cells.names.cast(pa.string()).take(places)
    ranks = pc.sort_indices(names).to_numpy()[: len(names) - names.null_count]
    names, places = names.take(ranks), places[ranks]
    fresh = np.ones(len(names), bool)
    fresh[1:] = pc.not_equal(names[1:], names[:-1]).to_numpy(zero_copy_only=False)
    renamed = np.full(len(used), -1, np.int32)
    renamed[places] = np.cumsum(fresh) - 1
    offsets, codes = empty(len(bounds), np.int64), empty(len(raw) + 1, np.int32)
    width = cells.offsets.step if isinstance(cells.offsets, range) else 0
    _gather(
        (np.require([] if width else cells.offsets, np.int64, ["C", "W"]), raw, renamed, order, bounds, offsets, codes),
        width,
    )
    stamps = stamps[order[bounds[:-1]] if len(order) else bounds[:-1]]
    if int(stamps.ticks[-1]) - int(stamps.ticks[0]) > MOST_TICKS:
        raise LimitError("the timestamps span more than 2**63 of their finest unit; round them")
    return Database(
        stamps, offsets, codes[: offsets[-1]], names.filter(fresh), places[fresh] if columnar else None, **details
    )


def _arrange(ticks: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Order the rows, and find where in that order each transaction starts. No order means as they are."""
    in_order = bool((ticks[1:] >= ticks[:-1]).all())
    order = np.empty(0, np.int64) if in_order else np.argsort(ticks, kind="stable")
    if groups is None:
        return order, np.arange(len(ticks) + 1)
    keys = groups if in_order else groups[order]
    if groups is not ticks and (keys[1:] < keys[:-1]).any():
        keys = pc.dictionary_encode(pa.array(keys)).indices.to_numpy()  # numbered as they first appear
        together = np.argsort(keys, kind="stable")
        order, keys = together if in_order else order[together], keys[together]
    return order, np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))


@kernel
def _mark(codes: Any, used: Any) -> None:
    for code in codes:
        used[code] = True


@kernel
def _gather(arrays: Any, width: int) -> None:
    starts, raw, _, order, bounds, offsets, codes = spans(arrays)
    renamed = arrays[2]
    last_seen = np.full(len(renamed), -1, np.int32)
    offsets[0] = used = 0
    for transaction in range(len(bounds) - 1):
        last_seen[-1] = transaction  # so that -1 is always a repeat
        for place in range(bounds[transaction], bounds[transaction + 1]):
            row = order[place] if len(order) else place
            for at in range(row * width if width else starts[row], (row + 1) * width if width else starts[row + 1]):
                codes[used] = code = renamed[raw[at]]
                used += last_seen[code] != transaction
                last_seen[code] = transaction
        offsets[transaction + 1] = used
