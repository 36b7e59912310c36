"""The memory in which one thread searches. Kernels never allocate: they return and ask for more."""

from typing import NamedTuple, Protocol

import numpy as np

from gpumine.algorithms.itemsets.measure import STATE
from gpumine.algorithms.itemsets.measures.gaps import SHAPE, empty_plan
from gpumine.algorithms.itemsets.measures.milestones import scratch_size
from gpumine.algorithms.itemsets.query import HEAD
from gpumine.algorithms.itemsets.root import ENTRY, Matrix, Root, empty_matrix
from gpumine.native.jit import helper
from gpumine.native.memory import empty
from gpumine.native.simd import INT32_LANES, words_for


class Frame(Protocol):
    """A node on the path from the root, as a kernel sees a record of FRAME."""

    begin: int  # its entries are begin:end
    first: int  # those before this belong to earlier branches, and only test closedness and maximality
    at: int  # the next child to visit
    tail: int  # the children from here on pass all together, and need no visit
    end: int
    bitmap: int  # where that starts in the stack, or LISTED if its children have occurrence lists
    lists: int  # where those start
    lists_end: int
    packings: int  # how often its entries' bitmaps have been re-packed; if ever, they are in `packed`
    packed_block: int  # where their columns start there
    packed_bits: int  # and where their words start and end
    packed_end: int
    path: int  # where its item codes start
    required: int  # items of its itemset
    optional: int  # perfect extensions
    grace: int  # effort by which a search below it may overrun, rather than stop and have to rebuild it


class KernelTask(NamedTuple):
    """A `job.Task`, as a kernel takes it."""

    cursor: np.ndarray
    base: int
    stop: int


FRAME = np.dtype([(name, np.int64) for name in Frame.__annotations__])
LISTED = -1

# Of one rank: its ps and latest time while it is counted, then where its next delivery goes.
COUNTER = np.dtype([(name, np.int64) for name in ("previous_time", "ps", "place")])
PROGRESS = np.dtype([(name, np.int64) for name in ("depth", "heads", "codes", "tally", "effort", "count_base")])

# What stopped a search: nothing before its end, its budget, or the named array being full.
OK, PAUSED, FRAMES, ENTRIES, PATHS, STACK, LISTS, BITS, OUTPUT = range(9)
_GROWN = {FRAMES: "frames", ENTRIES: "entries", PATHS: "paths", STACK: "stack", LISTS: "lists"}

_BITMAPS_AHEAD = 4  # the parent's, its child's, and two for looking ahead
_PACKED_WORDS = 1 << 23
_MOST_PACKINGS = 64
_START = 1 << 15
_OUTPUT_CODES = 1 << 20


class Workspace(NamedTuple):
    progress: np.ndarray
    frames: np.ndarray
    entries: np.ndarray
    paths: np.ndarray
    stack: np.ndarray
    lists: np.ndarray
    counts: np.ndarray  # of each rank in the rows being delivered
    counters: np.ndarray
    frequent: np.ndarray
    delivered_ranks: np.ndarray  # a delivery is a rank and a column
    delivered_columns: np.ndarray
    times: np.ndarray  # of the rows being delivered
    milestones: np.ndarray
    states: np.ndarray  # of a measure, for each rank
    heads: np.ndarray
    codes: np.ndarray
    matrix: Matrix  # the root's, or this thread's projection under a root with lists
    packed: Matrix  # room for the re-packed matrices of the nodes on the path


def new_workspace(root: Root) -> Workspace:
    """Allocate a workspace with the root as its first frame."""
    children, columns = len(root.entries), int(root.entries["support"].max())
    ranks = 0 if root.dense else children
    longest = 0 if root.dense else int(np.diff(root.problem.data.offsets).max())
    deliveries = min(root.events, columns * longest) + INT32_LANES
    work = Workspace(
        progress=np.zeros(1, PROGRESS),
        frames=np.zeros(16, FRAME),
        entries=np.empty(2 * children + _START, ENTRY),
        paths=np.empty(len(root.codes) + _START, np.int32),
        stack=empty((8 * root.words if root.dense else 2 * words_for(columns)) + _START, np.int64),
        lists=np.empty(_START, np.int32),
        counts=np.zeros(ranks, np.int64),
        counters=np.empty(ranks, COUNTER),
        frequent=np.empty(ranks + 1, np.int32),
        delivered_ranks=empty(deliveries, np.int32),
        delivered_columns=empty(deliveries, np.int32),
        times=empty(columns if ranks else 0, np.int64),
        milestones=np.empty(scratch_size(columns, root.words) if root.problem.change else 0, np.int32),
        states=np.empty(ranks * root.problem.measured + 1, STATE),
        heads=empty(_OUTPUT_CODES // 8, HEAD),
        codes=empty(_OUTPUT_CODES, np.int32),
        matrix=root.matrix if root.dense else empty_matrix(children, columns, _START),
        packed=_room_to_repack(children, columns),
    )
    frame = work.frames[0]
    frame["tail"] = frame["end"] = children
    frame["bitmap"] = 0 if root.dense else LISTED
    frame["required"], frame["optional"] = root.required, root.optional
    work.entries[:children] = root.entries
    work.paths[: len(root.codes)] = root.codes
    work.stack[: root.words if root.dense else 0] = -1
    return work


def _room_to_repack(children: int, columns: int) -> Matrix:
    """Each re-packing drops at least a third of the words, so all together have at most three times the first's."""
    words = 3 * words_for(columns)
    plan = empty_plan(64 * words)._replace(shape=np.zeros(_MOST_PACKINGS, SHAPE))
    bits = empty(min(children * words, _PACKED_WORDS), np.int64)
    return Matrix(bits, np.empty(0, np.int32), empty(64 * words, np.int32), plan)


@helper
def shortage(work: Workspace, parent: Frame, depth: int) -> int:
    """Name an array that might not hold a child of `parent`, or give OK."""
    width, length = parent.end - parent.begin, parent.required + parent.optional
    if depth + 1 >= len(work.frames):
        return FRAMES
    if parent.end + 2 * width + 2 > len(work.entries):
        return ENTRIES
    if parent.path + 2 * length + width + 1 > len(work.paths):
        return PATHS
    return STACK if parent.bitmap + _BITMAPS_AHEAD * work.matrix.plan.shape[0].words > len(work.stack) else OK


def enlarged(work: Workspace, status: int) -> Workspace:
    """Give the array that a search found full four times the room."""
    if status == BITS:
        return work._replace(matrix=work.matrix._replace(bits=_larger(work.matrix.bits)))
    names = ("heads", "codes") if status == OUTPUT else (_GROWN[status],)
    larger = {name: _larger(getattr(work, name)) for name in names}
    return work._replace(**larger)  # type: ignore[arg-type]


def _larger(array: np.ndarray) -> np.ndarray:
    larger = empty(4 * len(array), array.dtype)
    larger[: len(array)] = array
    return larger
