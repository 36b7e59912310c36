"""The options that ask for patterns of neighbours."""

import re
from collections.abc import Collection

import numpy as np

from gpumine.data import neighbours
from gpumine.data.database import Database
from gpumine.data.neighbours import Places
from gpumine.errors import InputError, OptionError
from gpumine.messages import counted, listed
from gpumine.readers.locations import read_neighbours

_METRES = {"m": 1, "km": 1000, "mi": 1609.344}


class Neighbourhood:
    """Either a distance among some places, or lists of neighbours."""

    def __init__(self, max_distance: object, places: Places | None, source: object) -> None:
        if max_distance is not None and source is not None:
            raise OptionError("give --max-distance or --neighbours, not both")
        if source is None and places is None:
            raise OptionError("--max-distance needs --locations, a table of item, latitude and longitude")
        self._metres = None if max_distance is None else _metres(str(max_distance))
        self._places, self.lists = places or {}, None if source is None else read_neighbours(source)
        self._known: Collection[str] = (
            self._places if self.lists is None else set(self.lists).union(*self.lists.values())
        )

    def among(self, database: Database) -> np.ndarray:
        items = database.items
        keys = [neighbours.key_for(item, self._known, database.owners) for item in items]
        if self.lists is not None:
            return neighbours.as_listed(keys, self.lists)
        return (
            neighbours.within_distance(keys, self._places, self._metres or 0) if items else np.empty((0, 1), np.uint8)
        )

    def note(self, database: Database) -> str:
        """Name the items that have no place. It is a fault if none has."""
        items = database.items
        what = "the locations" if self.lists is None else "the lists of neighbours"
        lacking = [item for item in items if neighbours.key_for(item, self._known, database.owners) is None]
        if items and len(lacking) == len(items):
            raise InputError(
                f"{what} name {listed(sorted(self._known), 3) or 'nothing'}, and none of {listed(items, 3)}"
            )
        return (
            f"{what} leave {counted(len(lacking), 'item')} with no neighbours: {listed(lacking, 8)}" if lacking else ""
        )


def _metres(text: str) -> float:
    given = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(m|km|mi)", text.strip().lower())
    if not given:
        raise OptionError(f"--max-distance {text}: expected a distance with its unit, as in 500m, 2km or 1.5mi")
    return float(given[1]) * _METRES[given[2]]
