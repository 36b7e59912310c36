"""Where items are, for maps."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from gpumine.data.names import item_name
from gpumine.errors import InputError
from gpumine.messages import listed
from gpumine.readers.columns.table import Table
from gpumine.readers.options import ReadOptions
from gpumine.readers.sources.opening import sources_in, tables_of

_SPELLINGS = (("latitude", "lat"), ("longitude", "lon", "lng", "long"))


def read_locations(source: object) -> dict[str, tuple[float, float]]:
    """Take a table of item, latitude and longitude, or a mapping from items to such pairs.

    The items are in the column `item`, or else in the last one before the coordinates.
    """
    if isinstance(source, Mapping):
        return {item_name(item): (float(place[0]), float(place[1])) for item, place in source.items()}
    options = ReadOptions()
    tables = tables_of((sources_in(source) or [source])[0], options)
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
    return dict(zip(items.take(codes[known]).to_pylist(), map(tuple, points.T[known].tolist()), strict=True))  # type: ignore[arg-type]
