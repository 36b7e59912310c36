"""GPS tracks: positions as the cells of a grid."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.data.grid import Grid
from gpumine.data.timestamps.parser import Where
from gpumine.errors import InputError


def grid_cells(latitudes: np.ndarray, longitudes: np.ndarray, size: int, where: Where) -> tuple[ItemLists, Grid]:
    """A position that lacks either, or that is 0, 0 as a receiver with no fix reports, is no item."""
    points = np.stack([latitudes, longitudes], axis=1)
    if (wrong := (np.abs(points) > (90, 180)).any(axis=1)).any():
        row = int(wrong.argmax())
        raise InputError.of(where(row), f"{points[row, 0]:g}, {points[row, 1]:g} isn't a latitude and a longitude")
    known = ~np.isnan(points).any(axis=1) & points.any(axis=1)
    if not known.any():
        raise InputError.of(where(0), "no row has both a latitude and a longitude")
    points = points[known]
    points[:, 1] = _short_way_round(points[:, 1])
    low, high = points.min(axis=0), points.max(axis=0)
    places = np.minimum((points - low) / np.where(high > low, high - low, 1) * size, size - 1).astype(np.int64)
    coded = pc.dictionary_encode(pa.array(places[:, 0] * size + places[:, 1]))
    codes = np.full(len(known), -1, np.int32)
    codes[known] = coded.indices
    names = pa.array([f"r{cell // size}c{cell % size}" for cell in coded.dictionary.to_pylist()])
    return ItemLists(np.arange(len(known) + 1), codes, names), Grid(size, *low.tolist(), *high.tolist())


def _short_way_round(longitudes: np.ndarray) -> np.ndarray:
    """Carry longitudes on past 180 if that makes their span shorter."""
    if np.ptp(longitudes) <= 180:
        return longitudes
    ordered = np.unique(longitudes)
    west = ordered[np.diff(ordered, prepend=ordered[-1] - 360).argmax()]
    return np.where(longitudes < west, longitudes + 360, longitudes)
