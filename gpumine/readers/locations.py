"""Where items are, and which are neighbours."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from gpumine.data.names import item_name, item_names
from gpumine.data.neighbours import Places
from gpumine.errors import InputError, Line
from gpumine.messages import listed
from gpumine.readers.columns.table import Table
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.opening import sources_in, tables_of

_SPELLINGS = (("latitude", "lat"), ("longitude", "lon", "lng", "long"))


def read_locations(source: object) -> Places:
    """Take a table of item, latitude and longitude, or a mapping from items to such pairs.

    The items are in the column `item`, or else in the last one before the coordinates.
    """
    if isinstance(source, Mapping):
        return _checked((item_name(item), place) for item, place in source.items())
    options = ReadOptions()
    tables = chain.from_iterable(tables_of(each, options) for each in sources_in(source) or [source])
    table = next(tables, None)
    if table is None:
        raise InputError("the table of locations is empty")
    names = [name.casefold() for name in table.names]
    places = [next((at for at, name in enumerate(names) if name in spelt), None) for spelt in _SPELLINGS]
    if places[0] is None or places[1] is None or len(names) < 3:
        raise InputError(f"{table.label} needs the columns item, latitude and longitude, but has {listed(table.names)}")
    others = [at for at in range(len(names)) if at not in places]
    item = names.index("item") if "item" in names else max((at for at in others if at < places[0]), default=others[0])
    columns = [table.names[at] for at in (item, places[0], places[1])]
    rows = Table((each.load(columns, columns[:1]) for each in chain([table], tables)), options)
    if not len(rows):
        raise InputError(f"{table.label} has no rows")
    (codes, items), points = rows.labels(columns[0]), np.array(list(rows.numbers(columns[1:])))
    known = (codes >= 0) & ~np.isnan(points).any(axis=0)
    return _checked(zip(items.take(codes[known]).to_pylist(), points.T[known].tolist(), strict=True))


def _checked(given: Iterable[tuple[str, Sequence[float]]]) -> Places:
    places = dict[str, tuple[float, float]]()
    for item, place in given:
        try:
            north, east = map(float, place)
        except (TypeError, ValueError):
            raise InputError(f"the location of {item} is {place}, rather than a latitude and a longitude") from None
        if not (abs(north) <= 90 and abs(east) <= 360):
            raise InputError(f"{item} is at {north:g}, {east:g}; expected a latitude, then a longitude, in degrees")
        if places.setdefault(item, (north, east)) != (north, east):
            raise InputError(f"{item} has two different locations")
    return places


def read_neighbours(source: object) -> dict[str, list[str]]:
    """Take a mapping from items to their neighbours, or a file with an item and then its neighbours on each line.

    They are parted by tabs, as in PAMI's files, or in a file with none by commas, semicolons or spaces.
    """
    if isinstance(source, Mapping):
        return {item_name(item): item_names(others) for item, others in source.items()}
    try:
        text = Path(str(source)).expanduser().read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"can't read the neighbours in {source}: {getattr(error, 'strerror', error)}") from None
    lists: dict[str, list[str]] = {}
    mark = next((mark for mark in "\t;," if mark in text), " ")
    for number, line in enumerate(text.splitlines(), 1):
        try:
            (fields,) = csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError.of(Line(str(source), number), f"a quote is left open or misplaced ({error})") from None
        if names := item_names(field.strip() for field in fields if field.strip()):
            lists.setdefault(names[0], []).extend(names[1:])
    return lists
