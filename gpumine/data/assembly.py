"""Making a database's arrays from rows as they were read, or from other databases."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.algorithms.transactions import UNLIMITED
from gpumine.data.clock import MOST_TICKS, Stamps, joined
from gpumine.errors import LimitError
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import empty, frozen, reserve
from gpumine.runtime.scheduler import interruptibly, stable_order

_ROW_BYTES = 32  # to order a row and hold its time and offset


class ItemLists(NamedTuple):
    """Rows of items as a reader finds them: row r has `codes[offsets[r]:offsets[r + 1]]`.

    Codes index `names`. A code of -1 or a null name is no item, and both may repeat, unless the
    cells are `tidy`.
    """

    offsets: np.ndarray | range  # an array, or a range if all rows are as long
    codes: np.ndarray
    names: pa.Array
    tidy: bool = False


def stacked(cells: Iterable[ItemLists]) -> ItemLists:
    """Put rows end to end. The sign's bits keep a code of -1 so."""
    parts = list(cells)
    if len(parts) == 1:
        return parts[0]
    reserve(sum(8 * len(part.codes) for part in parts))
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    firsts = np.cumsum([0] + [len(part.names) for part in parts], dtype=np.int32)
    codes = [(part.codes + first) | (part.codes >> 31) for part, first in zip(parts, firsts, strict=False)]
    names = pa.concat_arrays([part.names.cast(pa.string()) for part in parts])
    return ItemLists(np.cumsum(lengths), np.concatenate(codes), names)


class Contents(NamedTuple):
    """The arrays of a database."""

    stamps: Stamps
    offsets: np.ndarray
    codes: np.ndarray
    names: pa.Array
    places: np.ndarray | None = None


def arranged(stamps: Stamps, cells: ItemLists, groups: np.ndarray | None = None, columnar: bool = False) -> Contents:
    """Sort rows by time, name each item once, and count it once in a transaction.

    Rows that have the same value in `groups` are pooled, at the earliest of their times.
    """
    _check_size(len(stamps), len(cells.codes))
    reserve(4 * len(cells.codes) + _ROW_BYTES * len(stamps))
    order, bounds = _arrange(stamps.ticks, groups)
    raw = frozen(np.require(cells.codes, np.int32, "C"))
    names, places, renamed = _named_once(raw, cells.names)
    codes = empty(len(raw) + 1, np.int32)
    if cells.tidy and groups is None and not len(order):
        offsets = np.asarray(cells.offsets)
        _rename((raw, renamed, codes))
    else:
        offsets = empty(len(bounds), np.int64)
        width = cells.offsets.step if isinstance(cells.offsets, range) else 0
        starts = np.require([] if width else cells.offsets, np.int64, ["C", "W"])
        interruptibly(lambda: _gather((starts, raw, renamed, order, bounds, offsets, codes), width), len(order))
        stamps = stamps[order[bounds[:-1]] if len(order) else bounds[:-1]]
    return Contents(_checked(stamps), offsets, codes[: offsets[-1]], names, places if columnar else None)


def _named_once(codes: np.ndarray, spelt: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Give the distinct names in use, in order; where each first stands in `spelt`; and each code's new number."""
    used = np.zeros(len(spelt) + 1, bool)
    _mark(codes, used)
    places = np.flatnonzero(used[:-1])
    names = spelt.cast(pa.string()).take(places)
    ranks = pc.sort_indices(names).to_numpy()[: len(names) - names.null_count]
    names, places = names.take(ranks), places[ranks]
    fresh = np.ones(len(names), bool)
    fresh[1:] = pc.not_equal(names[1:], names[:-1]).to_numpy(zero_copy_only=False)
    renamed = np.full(len(used), -1, np.int32)
    renamed[places] = np.cumsum(fresh) - 1
    return names.filter(fresh), places[fresh], renamed


def appended(old: Contents, new: Contents) -> Contents:
    """Put the transactions of one database after another's, without the names that neither uses."""
    _check_size(len(old.stamps) + len(new.stamps), len(old.codes) + len(new.codes))
    names, split = pa.concat_arrays([old.names, new.names]), len(old.names)
    used, (renamed, picks) = np.zeros(len(names), bool), np.empty((2, len(names)), np.int32)
    _mark(frozen(old.codes), used)
    _mark(frozen(new.codes), used[split:])
    _, bounds, letters = names.buffers()
    text = frozen(np.frombuffer(bounds, np.int32)), frozen(np.frombuffer(letters or b"", np.uint8))
    distinct = _merge_names((*text, used, renamed, picks), split)
    codes = empty(len(old.codes) + len(new.codes), np.int32)
    _rename((frozen(old.codes), renamed, codes))
    _rename((frozen(new.codes), renamed[split:], codes[len(old.codes) :]))
    offsets = np.concatenate([old.offsets, new.offsets[1:] + len(old.codes)])
    return Contents(_checked(joined([old.stamps, new.stamps])), offsets, codes, names.take(picks[:distinct]))


def _check_size(transactions: int, occurrences: int) -> None:
    if max(transactions, occurrences) >= UNLIMITED:
        raise LimitError(f"a database holds at most {UNLIMITED - 1:,} transactions, and as many item occurrences")


def _checked(stamps: Stamps) -> Stamps:
    if int(stamps.ticks[-1]) - int(stamps.ticks[0]) > MOST_TICKS:
        raise LimitError("the timestamps span more than 2**63 of their finest unit; round them")
    return stamps


def _arrange(ticks: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Order the rows, and find where in that order each transaction starts. No order means as they are."""
    in_order = bool((ticks[1:] >= ticks[:-1]).all())
    order = np.empty(0, np.int64) if in_order else stable_order(ticks)
    if groups is None:
        return order, np.arange(len(ticks) + 1)
    keys = groups if in_order else groups[order]
    if groups is not ticks and (keys[1:] < keys[:-1]).any():
        keys = pc.dictionary_encode(pa.array(keys)).indices.to_numpy()  # numbered as they first appear
        together = stable_order(keys)
        order, keys = together if in_order else order[together], keys[together]
    return order, np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))


@kernel
def _mark(codes: np.ndarray, used: np.ndarray) -> None:
    for code in codes:
        used[code] = True


@kernel
def _gather(arrays: tuple[np.ndarray, ...], width: int) -> None:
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


@kernel
def _merge_names(arrays: tuple[np.ndarray, ...], split: int) -> int:
    """Merge the used names before `split` with those after, each in order. Gives how many are distinct."""
    bounds, letters, used, renamed, picks = spans(arrays)
    old, new, distinct = 0, split, 0
    while old < split or new < len(used):
        sign = 1 if old == split else -1 if new == len(used) else _compare(bounds, letters, old, new)
        picks[distinct] = old if sign <= 0 else new
        wanted = False
        if sign <= 0:
            renamed[old], wanted, old = distinct, used[old], old + 1
        if sign >= 0:
            renamed[new], wanted, new = distinct, wanted | used[new], new + 1
        distinct += wanted
    return distinct


@helper
def _compare(bounds: np.ndarray, letters: np.ndarray, a: int, b: int) -> int:
    length_a, length_b = bounds[a + 1] - bounds[a], bounds[b + 1] - bounds[b]
    for at in range(min(length_a, length_b)):
        if letters[bounds[a] + at] != letters[bounds[b] + at]:
            return -1 if letters[bounds[a] + at] < letters[bounds[b] + at] else 1
    return int(length_a - length_b)


@kernel
def _rename(arrays: tuple[np.ndarray, ...]) -> None:
    codes, renamed, out = spans(arrays)
    for at in range(len(codes)):
        out[at] = renamed[codes[at]]
