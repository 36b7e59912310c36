"""A level of the search tree on a GPU: making the first, and re-packing a later one."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.measures.gaps import PLANES
from gpumine.algorithms.itemsets.root import Root
from gpumine.native.simd import LANES, words_for
from gpumine.runtime.device import WARP, Device

MODULE = "itemsets/search"
ENTRY_INTS, FAMILY_INTS, TOTALS = 4, 9, 7  # the sizes of the structs, and of `enum Total`
WORDS_PER_LANE = 8

_PACKED_AT_ONCE = 1 << 26  # items of transactions
_PLAN_BYTES = 64 * (4 + 4) + 8 * PLANES  # for each word of a re-packed family: its columns, reach and planes

type Batch = dict[str, Any]  # the fields of `struct Arguments`, by name


class Tactics(NamedTuple):
    """The mean widths of family from which tensor cores and re-packing are used, and the most words that may remain."""

    tensor_width: int
    packing_width: int
    packing_share: float


USUAL, EAGER = Tactics(16, 16, 0.5), Tactics(0, 0, 1.0)


@dataclass
class Level:
    """Entries `start:stop` are still to be visited. `share` is their part of the whole job."""

    arrays: Batch
    totals: np.ndarray  # which its next batch starts from
    start: int
    stop: int
    width: int  # of its widest family
    share: float = 0.0
    first: bool = False

    @property
    def mean_width(self) -> float:
        return len(self.arrays["entries"]) / len(self.arrays["families"])


def launch_shape(words: int) -> tuple[int, int]:
    """Give the lanes that share a tile of a bitmap, and its number of tiles."""
    lanes = min(WARP, 1 << (words // WORDS_PER_LANE - 1).bit_length())
    return lanes, -(-words // (lanes * WORDS_PER_LANE))


def _shape(words: int) -> Batch:
    return dict(zip(("words", "lanes", "tiles"), (words, *launch_shape(words)), strict=True))


# What levels inherit.
MATRIX = ("bits", "items", "reach", "methods", "planes", "origins", "far", "words", "lanes", "tiles")


def root_matrix(root: Root, device: Device) -> Batch:
    """Pack the root's items on the device, a stretch of transactions at a time."""
    xp, data, plan = device.xp, root.problem.data, root.plan
    ranks = np.full(data.n_items, -1, np.int32)
    ranks[root.items] = root.entries["slot"]
    bits = xp.zeros(len(root.items) * root.words, np.int64)
    given: Batch = {"offsets": xp.asarray(data.offsets), "ranks": xp.asarray(ranks), "packed_bits": bits}
    stretches = np.flatnonzero(np.diff(data.offsets[root.rows] // _PACKED_AT_ONCE, prepend=-1, append=-1)).tolist()
    for start, stop in pairwise(stretches):
        rows = root.rows[start:stop]
        first, last = int(data.offsets[rows[0]]), int(data.offsets[rows[-1] + 1])
        given |= {"row_numbers": xp.asarray(rows), "row_items": xp.asarray(data.items[first:last])}
        given |= {"first_offset": first, "start": start, "nodes": len(rows), "words": root.words}
        device.launch(MODULE, "pack_rows", WARP * len(rows), given)
    arrays = {"items": root.items, "reach": plan.reach, "methods": plan.methods, "planes": plan.planes}
    matrix = {name: xp.asarray(array) for name, array in arrays.items()}
    return matrix | _shape(root.words) | {"bits": bits, "origins": None, "far": int(plan.shape[0]["far"])}


def first_level(root: Root, device: Device, matrix: Batch, start: int, stop: int) -> Level:
    xp, width = device.xp, len(root.entries)
    entries = root.entries.view(np.int32).reshape(width, ENTRY_INTS).copy()
    entries[:, -1] = 0  # the family, in place of the CPU's `start`
    family = [0, start, width, width, root.required, root.optional, len(root.rows), 0, 0]
    arrays = {
        "entries": xp.asarray(entries),
        "families": xp.asarray(np.array([family], np.int32)),
        "bitmaps": xp.full(root.words, -1, np.int64),
        "paths": xp.asarray(root.codes),
        "path_stride": len(root.codes),
    }
    return Level(matrix | arrays, xp.zeros(TOTALS, np.int64), start, stop, width, (stop - start) / width, True)


def repack(
    level: Level, device: Device, tactics: Tactics, support: int, breaks: int, with_rows: bool, room: int
) -> None:
    """Re-pack every family of a new level, if that is likely to pay.

    None has more than `support` transactions. `with_rows` keeps each column's origin.
    """
    xp, old, words = device.xp, level.arrays, words_for(support)
    entries, families = len(old["entries"]), len(old["families"])
    worthwhile = level.mean_width >= tactics.packing_width and words <= tactics.packing_share * old["words"]
    if not worthwhile or words * (8 * entries + _PLAN_BYTES * families) > room:
        return
    planned = families * words if breaks else 0
    new = {
        "bits": xp.empty(entries * words, np.int64),
        "items": xp.empty(entries, np.int32),
        "reach": xp.empty(64 * planned, np.int32),
        "methods": xp.empty(planned // LANES, np.int32),
        "planes": xp.empty(PLANES * planned, np.int64),
    }
    bitmaps = xp.full(families * words, -1, np.int64)
    given = old | {"packed_" + name: array for name, array in new.items()}
    given |= {"nodes": families, "packed_words": words, "columns": xp.empty(64 * families * words, np.int32)}
    device.launch(MODULE, "list_columns", WARP * families, given)
    device.launch(MODULE, "gather_bits", WARP * families * words, given)
    device.launch(MODULE, "carry_reach", 64 * planned, given)
    device.launch(MODULE, "carry_origins", 64 * families * words * with_rows, given)
    device.launch(MODULE, "plan_blocks", planned // LANES, given)
    device.launch(MODULE, "renumber", families, given)
    level.arrays = old | new | _shape(words) | {"bitmaps": bitmaps, "far": 1}
    level.arrays["origins"] = given["columns"] if with_rows else None
