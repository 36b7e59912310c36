"""Host code for `kernels/itemsets/search.cu`: walks the search tree depth-first, in batches of a level."""

from collections.abc import Callable, Iterator

import numpy as np

from gpumine.algorithms.itemsets.cuda import levels
from gpumine.algorithms.itemsets.cuda.levels import ENTRY_INTS, FAMILY_INTS, MATRIX, MODULE, TOTALS, Batch, Level
from gpumine.algorithms.itemsets.query import ALL, HEAD, MAXIMAL, NO_GROUPS, ChangeQuery, Groups, Query
from gpumine.algorithms.itemsets.root import Root, only_counts
from gpumine.runtime.device import WARP, Device
from gpumine.runtime.scheduler import Outcome

_VERDICT_INTS = 12
_ALIKE = 1.5  # times the lowest support of a batch
_TENSOR_NODES = 16  # that a warp takes
_CANDIDATE_BYTES = 32  # its counts, and its entry in the next level
_NODE_BYTES = 100  # its verdict, family and head
BATCH_BYTES = 1 << 31  # which also keeps every index into a level within 32 bits
BATCH_WORDS = 1 << 36  # ANDed in one batch at most, so that Ctrl-C is prompt


# Arguments that a kernel reads only in some modes, or that a later step of the batch makes.
_NO_CHANGE = dict.fromkeys([*ChangeQuery._fields, "lengths", "milestones"])
_NOT_YET = dict.fromkeys(
    ["period_supports", "joints", "joint_supports", "joint_period_supports", "verdicts", "heads", "next_bitmaps"]
)


class CudaSearch:
    """One search on one GPU. `eager` uses every kernel wherever it can be, which is for checking them."""

    def __init__(self, root: Root, device: Device, eager: bool = False) -> None:
        device.require(8 * root.words * (len(root.items) + 16), "the bit matrix")
        self._root, self._device, self._tactics = root, device, levels.EAGER if eager else levels.USUAL
        self._matrix = levels.root_matrix(root, device)
        fixed: Batch = {"breaks": int(root.plan.shape[0]["breaks"]), "rows": len(root.rows)}
        problem, neighbours = root.problem, root.problem.neighbours
        fixed |= problem.measure._asdict() | {"until": int(problem.data.times[-1]), "sinces": None, "untils": None}
        if problem.measured and len(problem.ends.since):
            fixed |= {
                "sinces": problem.ends.since[root.rows],
                "untils": problem.data.times[problem.ends.last_row[root.rows]],
            }
        fixed |= {"times": root.singles.times if problem.measured else None}
        fixed |= {"neighbours": neighbours, "stride": 0 if neighbours is None else neighbours.shape[1]}
        self._has_tails = not (problem.measured or problem.change or neighbours is not None)
        if root.problem.change:
            fixed |= root.problem.change._asdict() | {"lengths": len(root.problem.change.statistics)}
        self._fixed = {k: device.xp.asarray(v) if isinstance(v, np.ndarray) else v for k, v in fixed.items()}

    def run(self, query: Callable[[], Query], start: int, stop: int) -> Iterator[Outcome]:
        """Search below the root's children `start:stop`."""
        stack = [levels.first_level(self._root, self._device, self._matrix, start, stop)]
        room = self._device.free_bytes() // 2
        ready = Outcome(NO_GROUPS, [], 0.0)
        while stack:
            level, asked = stack[-1], query()
            held = sum({id(each): getattr(each, "nbytes", 0) for one in stack for each in one.arrays.values()}.values())
            spare = min((room - held) // 8, BATCH_BYTES)
            nodes = self._batch_size(level, spare, asked)
            batch = _NO_CHANGE | _NOT_YET | self._fixed | asked._asdict() | level.arrays
            batch |= {"start": level.start, "nodes": nodes}
            try:
                self._evaluate(batch, level)
                yield ready  # the host works on the last batch while the device works on this one
                ready = Outcome(NO_GROUPS, [], 0.0)
                groups, children = self._compact(batch, asked, spare)
            except MemoryError:
                if nodes == 1:
                    raise
                room = held + (room - held) // 2
                continue
            share = level.share * nodes / (level.stop - level.start)
            level.start, level.share = level.start + nodes, level.share - share
            level.totals.fill(0)
            if level.start == level.stop:
                stack.pop()
            if children:
                children.share, share = share, 0.0
                stack.append(children)
            ready = Outcome(groups, [], share)
        yield ready

    def _may_repack(self, query: Query) -> bool:
        """Not for a change, whose scans skip words by bounds that are weaker where a word spans more rows."""
        return not self._root.problem.change and query.max_length > self._root.required + 2

    def _batch_size(self, level: Level, room: int, query: Query) -> int:
        """Take as many nodes as would fit even if every candidate passed.

        A level is re-packed to the length of its commonest family. So the root's children, which are in order
        of support, go with their like, and with room for it.
        """
        words, length = level.arrays["words"], level.arrays["path_stride"] + level.width
        node_bytes, stop = _CANDIDATE_BYTES * level.width + 2 * 8 * words + 2 * 4 * length + _NODE_BYTES, level.stop
        if level.first and level.width >= self._tactics.packing_width and self._may_repack(query):
            supports = self._root.entries["support"]
            alike = _ALIKE * int(supports[level.start])
            if alike <= 64 * words * self._tactics.packing_share:
                stop = min(stop, int(np.searchsorted(supports, alike, "right")))
                node_bytes += level.width * int(alike) // 8
        fitting = min(room // node_bytes, BATCH_WORDS // (words * level.width))
        return int(max(1, min(fitting, stop - level.start)))

    def _launch(self, kernel: str, threads_per_node: int, batch: Batch) -> None:
        self._device.launch(MODULE, kernel, threads_per_node * batch["nodes"], batch)

    def _evaluate(self, batch: Batch, level: Level) -> None:
        """Queue the measuring and judging of a batch."""
        xp, nodes, threads = self._device.xp, batch["nodes"], batch["lanes"] * batch["tiles"]
        width, tensors = level.width, self._device.has_bit_tensors and level.mean_width >= self._tactics.tensor_width
        allocate = xp.zeros if batch["tiles"] > 1 else xp.empty  # tiles add their parts up
        for joined in (False, True) if batch["kind"] == MAXIMAL and not batch["stride"] else (False,):
            prefix = "joint_" if joined else ""
            batch["joined"] = int(joined)
            if joined:
                batch["joints"] = xp.empty(nodes * batch["words"], np.int64)
                self._launch("store_bitmaps", threads, batch)
            batch[prefix + "supports"] = allocate(nodes * width, np.int32)
            if tensors and not joined:
                warps = -(-nodes // _TENSOR_NODES) * batch["tiles"]
                self._device.launch(MODULE, "count_on_tensors", WARP * warps, batch)
            else:
                self._launch("count_support", threads, batch)
            if batch["measure"]:
                batch[prefix + "period_supports"] = xp.empty(nodes * width, np.int32)
                self._launch("score_candidates", width, batch)
            elif batch["breaks"]:
                batch[prefix + "period_supports"] = allocate(nodes * width, np.int32)
                self._launch("count_gaps", threads, batch)
        batch |= {
            "joined": 0,
            "verdicts": xp.empty((nodes, _VERDICT_INTS), np.int32),
            "totals": level.totals.copy(),
        }
        if self._root.problem.change:
            batch["milestones"] = xp.empty(nodes, np.int32)
            self._launch("scan_milestones", WARP, batch)
        self._launch("judge", 1, batch)

    def _compact(self, batch: Batch, query: Query, room: int) -> tuple[Groups, Level | None]:
        """Wait for a batch's totals, then write its output and the next level."""
        xp, fetch = self._device.xp, self._device.fetch
        entries, families, output, tally, width, length, support = fetch(batch["totals"]).tolist()
        heads, codes = divmod(output, 1 << 32)
        arrays = {
            "entries": xp.empty((entries, ENTRY_INTS), np.int32),
            "families": xp.empty((families, FAMILY_INTS), np.int32),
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
        if not families:
            return groups._replace(tally=tally), None
        self._launch("store_bitmaps", batch["lanes"] * batch["tiles"], batch)
        children = Level({name: batch[name] for name in MATRIX} | arrays, xp.zeros(TOTALS, np.int64), 0, entries, width)
        if self._may_repack(query):
            levels.repack(
                children, self._device, self._tactics, support, batch["breaks"], self._root.problem.measured, room
            )
        if self._has_tails and (query.kind == MAXIMAL or (query.kind == ALL and only_counts(query))):
            joints = xp.empty(families * children.arrays["words"], np.int64)
            given = batch | children.arrays | {"nodes": families, "joints": joints, "totals": children.totals}
            self._launch("join_tails", WARP, given)
        return groups._replace(tally=tally), children
