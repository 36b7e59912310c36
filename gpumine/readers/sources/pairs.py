"""Python's own containers: (time, items) pairs, and collections of items."""

from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import Stamps, numbered
from gpumine.data.names import canonical, is_missing, item_name
from gpumine.data.timestamps.parser import TimeParser, Where, stamps_of
from gpumine.errors import InputError, Place
from gpumine.messages import quoted
from gpumine.readers.options import ReadOptions


def python_rows(
    rows: list[object], options: ReadOptions, parser: TimeParser, before: int = 0
) -> tuple[Stamps, ItemLists, Where]:
    """Take (time, items) pairs or, where rows are numbered, collections of items."""

    def where(row: int) -> Place:
        return f"row {before + row + 1}"

    if options.numbered:
        stamps, items = numbered(len(rows), before + 1), rows
    else:
        times, items = _split_pairs(rows, where)
        stamps = stamps_of(times, parser, where)
    cells = cells_of(items, where)
    return stamps, cells._replace(names=options.without_missing(cells.names)), where


def _name_of(item: object) -> str | None:
    return None if is_missing(item) else item_name(item)


def cells_of(rows: Sequence[Any], where: Where) -> ItemLists:
    """Take a collection of items for each row. None and NaN are no item."""
    rows = [row if type(row) in (list, tuple, set) else _as_items(row, where, at) for at, row in enumerate(rows)]
    flat = list(chain.from_iterable(rows))
    try:
        distinct = {item: code for code, item in enumerate(dict.fromkeys(flat))}
    except TypeError as error:
        raise InputError(f"items must be strings or numbers: {error}") from None
    names = pa.array(
        [canonical(item) if type(item) is str and item else _name_of(item) for item in distinct], pa.string()
    )
    codes = np.fromiter(map(distinct.__getitem__, flat), np.int32, len(flat))
    return ItemLists(np.cumsum([0, *map(len, rows)]), codes, names)


def _as_items(row: object, where: Where, at: int) -> list[object]:
    if isinstance(row, str | bytes) and len(row) > 1:
        raise InputError.of(where(at), f"{quoted(row)} could be one item or one for each letter; give a list of items")
    if isinstance(row, Mapping):
        if not set(row.values()) <= {0, 1}:
            raise InputError.of(where(at), f"{quoted(row)} holds quantities; give a list of the items that are present")
        return [item for item, present in row.items() if present]
    return list(row) if np.iterable(row) else [row]


def _split_pairs(pairs: Sequence[Any], where: Where) -> tuple[list[object], list[object]]:
    for at, pair in enumerate(pairs):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            hint = 'for lists of items with no times, use gpumine.read(data, time="row")'
            raise InputError.of(where(at), f"expected a (time, items) pair, not {quoted(pair)}; {hint}")
    times, items = [time for time, _ in pairs], [items for _, items in pairs]
    if all(isinstance(each, Number) or (isinstance(each, str) and each.isdecimal()) for each in chain(items, times)):
        raise InputError.of(
            where(0),
            f"{quoted(pairs[0])} could be a time and an item, or two items; put each row's items in a "
            'list of their own, or use gpumine.read(data, time="row")',
        )
    return times, items
