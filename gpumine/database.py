"""Transactions in time order: what every reader makes and every miner takes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.clock import Clock, Stamps
from gpumine.engine.census import rows_with
from gpumine.engine.query import Transactions
from gpumine.errors import InputError, OptionError
from gpumine.grid import Grid
from gpumine.keywords import several
from gpumine.missing import Missing
from gpumine.wording import closest, counted, listed, printable

_LOOKALIKES = str.maketrans("\xa0\u2007\u202f", "   ", "\u200b\ufeff")  # no-break and zero-width spaces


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

    @staticmethod
    def from_matrix(matrix: Any, times: Any = None, items: Iterable[Any] | None = None) -> "Database":
        """Take a boolean NumPy, SciPy-sparse or CuPy matrix, one row a transaction.

        Rows are numbered from 1 unless there are `times`, and columns from 0 unless there are `items`.
        """
        from gpumine.readers.matrices import read_matrix

        return read_matrix(matrix, times, items)

    def __len__(self) -> int:
        return len(self.stamps)

    def __iter__(self) -> Iterator[tuple[Any, list[str]]]:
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
        missing = self.missing and self.missing.part(start, stop)
        return replace(self, stamps=self.stamps[start:stop], offsets=offsets - offsets[0], codes=codes, missing=missing)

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
    return [item_name(item) for item in several(items)]


def item_name(item: Any) -> str:
    # A whole float is usually an integer that NaN padding has turned into one.
    return str(int(item)) if isinstance(item, float | np.floating) and item.is_integer() else canonical(str(item))


def canonical(name: str) -> str:
    """Give names that look the same one spelling: composed accents, and plain spaces."""
    if name.isascii():
        return name
    if re.search("[\ud800-\udfff]", name):
        raise InputError(f"the name {name!a} isn't text: it has half a surrogate pair, or a byte that wasn't decoded")
    return unicodedata.normalize("NFC", name.translate(_LOOKALIKES)).strip(" ")


def canonical_names(names: pa.Array) -> pa.Array:
    plain = pc.string_is_ascii(names).fill_null(True)
    if plain.false_count == 0:
        return names
    others = pc.invert(plain)
    return pc.replace_with_mask(names, others, pa.array(map(canonical, names.filter(others).to_pylist()), names.type))


def case_note(names: pa.Array) -> list[str]:
    """Name the items that differ only in letter case, which stay apart."""
    lower = pc.utf8_lower(names)
    if lower.equals(names):
        return []
    codes = np.asarray(lower.dictionary_encode().indices)
    alike = sorted(names.filter(np.bincount(codes)[codes] > 1).to_pylist(), key=str.lower)
    return [f"these differ only in letter case, and are separate items: {listed(alike, 10)}"] if alike else []
