"""The memory in which one thread searches. Kernels never allocate: they return and ask for more."""

from typing import Any, NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.measures.milestones import STACK_ROOM
from gpumine.algorithms.itemsets.query import HEAD
from gpumine.algorithms.itemsets.root import ENTRY, Matrix, Root, empty_matrix
from gpumine.native.jit import helper
from gpumine.native.memory import empty
from gpumine.native.simd import HALVES, aligned

# A node on the path from the root. Its entries are `begin:end`. Those before `first` extend it
# but belong to earlier branches, and are kept only to test closedness and maximality. `at` is
# the next child to visit. `level` is its bitmap in the stack, or LISTED if its children have
# occurrence lists, which then start at `lists`. Its item codes start at `path`. A search
# that stops below it has to rebuild it, so it may run over its budget by `grace` rather than do that.
FRAME = np.dtype(
    [(name, np.int64) for name in "begin first at end level lists lists_end path required optional grace".split()]
)
LISTED = -1

COUNTER = np.dtype([(name, np.int64) for name in ("score", "last")])
PROGRESS = np.dtype([(name, np.int64) for name in ("depth", "heads", "codes", "tally", "effort", "base")])

# Why a search returns: it is done, it is out of time, or the named array is full.
DONE, PAUSED, FRAMES, ENTRIES, PATHS, STACK, LISTS, BITS, OUTPUT = range(9)
_GROWN = {FRAMES: "frames", ENTRIES: "entries", PATHS: "paths", STACK: "stack", LISTS: "lists"}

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
    seen_ranks: np.ndarray  # a sighting is a rank and a column
    seen_columns: np.ndarray
    times: np.ndarray  # of the rows being delivered
    marks: np.ndarray
    heads: np.ndarray
    codes: np.ndarray
    matrix: Matrix  # the root's, or this thread's projection under a root with lists


def new_workspace(root: Root) -> Workspace:
    """Allocate a workspace with the root as its first frame."""
    children, columns = len(root.entries), int(root.entries["support"].max())
    listed = 0 if root.dense else children
    longest = 0 if root.dense else int(np.diff(root.problem.data.offsets).max())
    sightings = min(root.events, columns * longest) + HALVES
    work = Workspace(
        progress=np.zeros(1, PROGRESS),
        frames=np.zeros(16, FRAME),
        entries=np.empty(2 * children + _START, ENTRY),
        paths=np.empty(len(root.codes) + _START, np.int32),
        stack=aligned((8 * root.words if root.dense else columns // 64) + _START),
        lists=np.empty(_START, np.int32),
        counts=np.zeros(listed, np.int64),
        counters=np.empty(listed, COUNTER),
        frequent=np.empty(listed + 1, np.int32),
        seen_ranks=empty(sightings, np.int32),
        seen_columns=empty(sightings, np.int32),
        times=empty(columns if listed else 0, np.int64),
        marks=np.empty(4 * columns + root.words + 1 + STACK_ROOM if root.problem.shift else 0, np.int32),
        heads=empty(_OUTPUT_CODES // 8, HEAD),
        codes=empty(_OUTPUT_CODES, np.int32),
        matrix=root.matrix if root.dense else empty_matrix(children, columns, _START),
    )
    level = 0 if root.dense else LISTED
    work.frames[0] = (0, 0, 0, children, level, 0, 0, 0, root.required, root.optional, 0)
    work.entries[:children] = root.entries
    work.paths[: len(root.codes)] = root.codes
    work.stack[: root.words if root.dense else 0] = -1
    return work


@helper
def shortage(work: Any, parent: Any, depth: int) -> int:
    """Name an array that might not hold a child of `parent`, or give DONE."""
    width, length = parent.end - parent.begin, parent.required + parent.optional
    if depth + 1 >= len(work.frames):
        return FRAMES
    if parent.end + width + 2 > len(work.entries):
        return ENTRIES
    if parent.path + 2 * length + width + 1 > len(work.paths):
        return PATHS
    return STACK if (parent.level + 4) * work.matrix.plan.shape[0].words > len(work.stack) else DONE


def enlarged(work: Workspace, full: int) -> Workspace:
    """Give the array that a search found full four times the room."""
    if full == BITS:
        return work._replace(matrix=work.matrix._replace(bits=_larger(work.matrix.bits)))
    names = ("heads", "codes") if full == OUTPUT else (_GROWN[full],)
    larger: dict[str, Any] = {name: _larger(getattr(work, name)) for name in names}
    return work._replace(**larger)


def _larger(array: np.ndarray) -> np.ndarray:
    larger = aligned(4 * len(array)) if array.dtype == np.int64 else np.empty(4 * len(array), array.dtype)
    larger[: len(array)] = array
    return larger
