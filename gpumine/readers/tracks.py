"""GPS tracks: Geolife's .plt files, and positions as the cells of a grid."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.assembly import Cells
from gpumine.errors import InputError
from gpumine.grid import Grid
from gpumine.readers.files import File
from gpumine.readers.times import Where

PLT_OPTIONS = {"lat": "latitude", "lon": "longitude", "time": "date,time", "grid": 32}


def plt_as_text(file: File) -> File:
    """Put a header in place of a .plt file's six lines of preamble."""
    body = b"".join(file.data[:].split(b"\n", 6)[6:])
    return File(file.label, b"latitude,longitude,zero,altitude,days,date,time\n" + body, first_line=6)


def grid_cells(points: np.ndarray, size: int, where: Where) -> tuple[Cells, Grid]:
    """Take (latitude, longitude) rows. One that lacks either is no item."""
    if (wrong := (np.abs(points) > (90, 180)).any(axis=1)).any():
        row = int(wrong.argmax())
        raise InputError(f"{where(row)}: {points[row, 0]:g}, {points[row, 1]:g} isn't a latitude and a longitude")
    known = ~np.isnan(points).any(axis=1)
    if not known.any():
        raise InputError(f"{where(0)}: no row has both a latitude and a longitude")
    low, high = points[known].min(axis=0), points[known].max(axis=0)
    places = np.minimum((points[known] - low) / np.where(high > low, high - low, 1) * size, size - 1).astype(np.int64)
    coded = pc.dictionary_encode(pa.array(places[:, 0] * size + places[:, 1]))
    codes = np.full(len(points), -1, np.int32)
    codes[known] = coded.indices
    names = pa.array([f"r{cell // size}c{cell % size}" for cell in coded.dictionary.to_pylist()])
    return Cells(np.arange(len(points) + 1), codes, names), Grid(size, *low.tolist(), *high.tolist())
