"""Refusing rows that would be pooled although they belong apart: stacked entities, and reused transaction numbers."""

import re
import shlex
from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.clock import Stamps
from gpumine.errors import InputError
from gpumine.messages import listed
from gpumine.readers.columns.numbers import is_numeric
from gpumine.readers.columns.table import Table
from gpumine.runtime.scheduler import stable_order

_ENTITY_NAME = re.compile(r"(?i)(sensor|machine|device|station|site|host|node|meter|turbine|city)[ _]?(id|name)?")
_MANY_REPEATS = 0.02  # of the rows; the hour that daylight saving repeats is far fewer
_NEARLY_ALL = 0.9
_CHANCE_REPEATS = 2  # so few could be told apart by any column of numbers


def refuse_stacked(table: Table, slots: np.ndarray, candidates: list[str], excluded: list[str], value: str) -> None:
    """Refuse readings of several machines, say, one above the other, unless their column is `excluded`.

    A row's slot is its time or, for long readings, its time and series. An entity's column tells apart the rows that
    share a slot, or it changes just where the time starts again. `value` names a series, for the message.
    """
    rises, keys = slots[1:] > slots[:-1], dict(_taking_turns(table, candidates) if value else ())
    if candidates and not rises.all():
        _, slot, sizes = np.unique(slots, return_inverse=True, return_counts=True)
        restarts = min(slots[1:] < slots[:-1], rises, key=np.count_nonzero)  # the latest may come first
        keys |= _entity_columns(table, candidates, slot, sizes, restarts)
    if not keys or not keys.keys().isdisjoint(excluded):
        return
    name, entities = next(iter(keys.items()))
    column = shlex.quote(name)
    apart = f"--item {column} --value {shlex.quote(value)} to make each an item, " if value else ""
    raise InputError(
        f"{table.sheets[0].label} stacks the readings of several entities, which the column {name!r} tells "
        f"apart ({listed(entities, 4)}); give --by {column} to mine each apart, {apart}or --exclude {column} to "
        "pool them. If that column is part of the time, add it to --time"
    )


def _taking_turns(table: Table, candidates: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Sensors that are polled in turn share no time, so only their column's name gives them away."""
    for name in filter(_ENTITY_NAME.fullmatch, candidates):
        if name.casefold() in ("sensor", "meter") and is_numeric(table.column(name).type):  # its readings
            continue
        codes, names = table.labels(name)
        if 1 < len(names) < np.count_nonzero(codes[1:] != codes[:-1]) and 2 * len(names) <= len(codes):
            yield name, names[:5].to_pylist()


def _entity_columns(
    table: Table, candidates: list[str], slot: np.ndarray, sizes: np.ndarray, restarts: np.ndarray
) -> Iterator[tuple[str, list[str]]]:
    repeats = len(slot) - len(sizes)
    many = repeats >= _MANY_REPEATS * len(slot)
    if not many and not 0 < 4 * restarts.sum() < len(slot):
        return
    together, words = slot, {}
    for name in candidates:
        column = table.column(name)
        kind = column.type
        fractional = pa.types.is_floating(kind) and pc.any(pc.not_equal(column, pc.floor(column))).as_py()
        if pa.types.is_nested(kind) or pa.types.is_temporal(kind) or (fractional and not many):
            continue
        codes, names = table.labels(name)
        numeric = is_numeric(kind)
        if not 1 < len(names) <= max(len(slot) // 2 * (not numeric), (1 + numeric) * sizes.max(), restarts.sum() + 1):
            continue
        changes = codes[1:] != codes[:-1]
        in_blocks = (changes & restarts).sum() >= _NEARLY_ALL * max(changes.sum(), restarts.sum()) and (
            many or not numeric
        )
        telling = many and repeats > _CHANCE_REPEATS * numeric and _tells_apart(slot, codes, len(sizes))
        if in_blocks or telling:
            yield name, names[:5].to_pylist()
        elif not numeric:
            together, words[name] = paired(together, codes), names[:5].to_pylist()
    if many and together.max() + 1 - len(sizes) >= _NEARLY_ALL * repeats:  # a shop and a product, say
        yield from words.items()


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of codes."""
    return np.unique(first.astype(np.int64) * (int(second.max()) + 2) + second + 1, return_inverse=True)[1]


def _tells_apart(slot: np.ndarray, codes: np.ndarray, slots: int) -> bool:
    return bool(paired(slot, codes).max() + 1 - slots >= _NEARLY_ALL * (len(slot) - slots))


def refuse_overlapping_files(table: Table, slots: np.ndarray) -> None:
    """Refuse files of readings that cover the same times: each is probably an entity."""
    labels, files = np.unique([sheet.label for sheet in table.sheets], return_inverse=True)
    if len(labels) < 2:
        return
    files = np.repeat(files, [len(sheet.data) for sheet in table.sheets])
    _, slot = np.unique(slots, return_inverse=True)
    distinct = int(slot.max()) + 1
    if 2 * (int(paired(slot, files).max()) + 1 - distinct) >= distinct:
        raise InputError(
            "the files have readings at the same times, as if each were another entity; read one at a time, join them "
            "side by side, or give --resample to average them"
        )


def transaction_codes(table: Table, columns: list[str]) -> np.ndarray:
    """Number the rows' transactions as they first appear."""
    parts = [table.labels(name)[0] for name in columns]
    for name, codes in zip(columns, parts, strict=True):
        if codes.min() < 0:
            raise InputError.of(table.where(int(codes.argmin())), f"the {name!r} cell is empty")
    return parts[0] if len(parts) == 1 else _as_they_appear(reduce(paired, parts))


def _as_they_appear(codes: np.ndarray) -> np.ndarray:
    return np.asarray(pa.array(codes).dictionary_encode().indices)


def longest_transaction(stamps: Stamps, codes: np.ndarray, column: str, clock: list[str]) -> int:
    """Give the ticks that a transaction's rows span. Refuse numbers that start again, as a till's do each day."""
    first = np.full(codes.max() + 1, stamps.ticks.max())
    np.minimum.at(first, codes, stamps.ticks)
    spread = int((stamps.ticks - first[codes]).max())
    if spread > (3600 * stamps.clock.per_unit if stamps.clock.dated else 0):
        ordered = _as_they_appear(codes[stable_order(stamps.ticks)])
        runs = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        again = runs[1:] <= np.maximum.accumulate(runs)[:-1]
        in_turn = (runs[1:] == runs[:-1] + 1) | (runs[1:] == 0)
        if again.sum() > 1 and in_turn[again].mean() >= _NEARLY_ALL:
            raise InputError(
                f"the values of {column!r} start again, so rows up to {stamps.clock.gap(spread)} apart would be one "
                f"transaction; add the column that tells them apart, as in --transaction {clock[0]},{column}"
            )
    return spread
