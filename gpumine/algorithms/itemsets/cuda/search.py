"""Host code for `kernels/itemsets/search.cu`: walks the search tree depth-first, in batches of a level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpumine.algorithms.itemsets.query import HEAD, MAXIMAL, NO_GROUPS, ChangeQuery, Groups, Query
from gpumine.algorithms.itemsets.root import Root
from gpumine.runtime.device import WARP, Device
from gpumine.runtime.scheduler import Outcome

_ENTRY_INTS, _FAMILY_INTS, _VERDICT_INTS, _TOTALS = 4, 5, 12, 6  # the sizes of the structs, and of `enum Total`
_CANDIDATE_BYTES = 32  # its counts, and its entry in the next level
_NODE_BYTES = 100  # its verdict, family and head
WORDS_PER_LANE = 8
BATCH_BYTES = 1 << 31  # which also keeps every index into a level within 32 bits
BATCH_WORDS = 1 << 36  # ANDed in one batch at most, so that Ctrl-C is prompt


# Arguments that a kernel reads only in some modes, or that a later step of the batch makes.
_NO_CHANGE = dict.fromkeys([*ChangeQuery._fields, "lengths", "milestones"])
_NOT_YET = dict.fromkeys(
    ["period_supports", "joints", "joint_supports", "joint_period_supports", "verdicts", "heads", "next_bitmaps"]
)


def launch_shape(words: int) -> tuple[int, int]:
    """Give the lanes that share a tile of a bitmap, and its number of tiles."""
    lanes = min(WARP, 1 << (words // WORDS_PER_LANE - 1).bit_length())
    return lanes, -(-words // (lanes * WORDS_PER_LANE))


Batch = dict[str, Any]  # the fields of `struct Arguments`, by name


@dataclass
class _Level:
    """Entries `start:stop` are still to be visited. `share` is their part of the whole job."""

    arrays: Batch
    start: int
    stop: int
    width: int  # of its widest family
    share: float


class CudaSearch:
    """One search on one GPU. The item matrix and the plan for its timestamps go up once."""

    def __init__(self, root: Root, device: Device) -> None:
        device.require(8 * root.words * (len(root.items) + 16), "the bit matrix")
        self._root, self._device = root, device
        bits, items, _, plan = root.matrix
        words, breaks, far, _ = plan.shape[0].item()
        lanes, tiles = launch_shape(words)
        fixed: Batch = {
            "bits": bits,
            "items": items,
            "reach": plan.reach,
            "methods": plan.methods,
            "planes": plan.planes,
        }
        if root.problem.change:
            fixed |= root.problem.change._asdict() | {"lengths": len(root.problem.change.statistics)}
        self._fixed = {k: device.xp.asarray(v) if isinstance(v, np.ndarray) else v for k, v in fixed.items()}
        self._fixed |= {"words": words, "breaks": breaks, "far": far, "lanes": lanes, "tiles": tiles}
        self._fixed["rows"] = len(root.rows)

    def run(self, query: Callable[[], Query], start: int, stop: int) -> Iterator[Outcome]:
        """Search below the root's children `start:stop`."""
        levels = [self._first_level(start, stop)]
        room = self._device.free_bytes() // 2
        ready = Outcome(NO_GROUPS, [], 0.0)
        while levels:
            level = levels[-1]
            held = sum(getattr(array, "nbytes", 0) for each in levels for array in each.arrays.values())
            nodes = self._batch_size(level, (room - held) // 8)
            batch = (
                _NO_CHANGE
                | _NOT_YET
                | self._fixed
                | query()._asdict()
                | level.arrays
                | {"start": level.start, "nodes": nodes}
            )
            try:
                self._evaluate(batch, level.width)
                yield ready  # the host works on the last batch while the device works on this one
                ready = Outcome(NO_GROUPS, [], 0.0)
                groups, children = self._compact(batch)
            except MemoryError:
                if nodes == 1:
                    raise
                room = held + (room - held) // 2
                continue
            share = level.share * nodes / (level.stop - level.start)
            level.start, level.share = level.start + nodes, level.share - share
            if level.start == level.stop:
                levels.pop()
            if children.stop:
                children.share, share = share, 0.0
                levels.append(children)
            ready = Outcome(groups, [], share)
        yield ready

    def _first_level(self, start: int, stop: int) -> _Level:
        root, xp = self._root, self._device.xp
        width = len(root.entries)
        entries = root.entries.view(np.int32).reshape(width, _ENTRY_INTS).copy()
        entries[:, -1] = 0  # the family, in place of the CPU's `start`
        arrays = {
            "entries": xp.asarray(entries),
            "families": xp.asarray(np.array([0, start, width, root.required, root.optional], np.int32)),
            "bitmaps": xp.full(root.words, -1, np.int64),
            "paths": xp.asarray(root.codes),
            "path_stride": len(root.codes),
        }
        return _Level(arrays, start, stop, width, (stop - start) / width)

    def _batch_size(self, level: _Level, room: int) -> int:
        """Take as many nodes as would fit even if every candidate passed."""
        words, length = self._root.words, level.arrays["path_stride"] + level.width
        node_bytes = _CANDIDATE_BYTES * level.width + 2 * 8 * words + 2 * 4 * length + _NODE_BYTES
        fitting = min(min(room, BATCH_BYTES) // node_bytes, BATCH_WORDS // (words * level.width))
        return int(max(1, min(fitting, level.stop - level.start)))

    def _launch(self, kernel: str, threads_per_node: int, batch: Batch) -> None:
        self._device.launch("itemsets/search", kernel, threads_per_node * batch["nodes"], batch)

    def _evaluate(self, batch: Batch, width: int) -> None:
        """Queue the measuring and judging of a batch."""
        xp, nodes, threads = self._device.xp, batch["nodes"], batch["lanes"] * batch["tiles"]
        allocate = xp.zeros if batch["tiles"] > 1 else xp.empty  # tiles add their parts up
        for joined in (False, True) if batch["kind"] == MAXIMAL else (False,):
            prefix = "joint_" if joined else ""
            batch["joined"] = int(joined)
            if joined:
                batch["joints"] = xp.empty(nodes * batch["words"], np.int64)
                self._launch("store_bitmaps", threads, batch)
            batch[prefix + "supports"] = allocate(nodes * width, np.int32)
            self._launch("count_support", threads, batch)
            if batch["breaks"]:
                batch[prefix + "period_supports"] = allocate(nodes * width, np.int32)
                self._launch("count_gaps", threads, batch)
        batch |= {
            "joined": 0,
            "verdicts": xp.empty((nodes, _VERDICT_INTS), np.int32),
            "totals": xp.zeros(_TOTALS, np.int64),
        }
        if self._root.problem.change:
            batch["milestones"] = xp.empty(nodes, np.int32)
            self._launch("scan_milestones", WARP, batch)
        self._launch("judge", 1, batch)

    def _compact(self, batch: Batch) -> tuple[Groups, _Level]:
        """Wait for a batch's totals, then write its output and the next level."""
        xp, fetch = self._device.xp, self._device.fetch
        entries, families, output, tally, width, length = fetch(batch["totals"]).tolist()
        heads, codes = divmod(output, 1 << 32)
        arrays = {
            "entries": xp.empty((entries, _ENTRY_INTS), np.int32),
            "families": xp.empty((families, _FAMILY_INTS), np.int32),
            "bitmaps": xp.empty(families * batch["words"], np.int64),
            "paths": xp.empty(families * length, np.int32),
            "path_stride": length,
        }
        batch |= {"next_" + name: array for name, array in arrays.items()}
        batch |= {"heads": xp.empty(HEAD.itemsize // 4 * heads, np.int32), "codes": xp.empty(codes, np.int32)}
        self._launch("compact", 1, batch)
        if heads and self._root.problem.change and not batch["lengths"]:
            self._launch("scan_milestones", WARP, batch)
        groups = Groups(fetch(batch["heads"]).view(HEAD), fetch(batch["codes"])) if heads else NO_GROUPS
        if families:
            self._launch("store_bitmaps", batch["lanes"] * batch["tiles"], batch)
        return groups._replace(tally=tally), _Level(arrays, 0, entries, width, 0.0)
