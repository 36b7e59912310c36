"""The itemset search as a job: tasks are stretches of the search tree."""

import itertools
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.cpu.search import search
from gpumine.algorithms.itemsets.cpu.workspace import OK, OUTPUT, PAUSED, KernelTask, Workspace, enlarged, new_workspace
from gpumine.algorithms.itemsets.query import NO_GROUPS, Groups, Query
from gpumine.algorithms.itemsets.root import Lists, Root
from gpumine.native.memory import copied
from gpumine.runtime.scheduler import Outcome

EFFORT_PER_SECOND = 2_000_000_000  # a unit of the search's effort is about a clock cycle

_NO_LISTS = Lists._make([np.empty(0, np.int64)] * 2 + [np.empty(0, np.int32)] * 3 + [0])


class Task(NamedTuple):
    """From `cursor`, the next child at each depth, up to child `stop` at depth `base`.

    So above its last depth, the cursor is one past the child that is being searched. The tree is
    the same wherever it is built, so child numbers are all that a task needs.
    """

    cursor: tuple[int, ...]
    base: int
    stop: int
    position: float = 0.0  # of the cursor, from 0 to 1, for the progress bar


def whole_tree(root: Root) -> list[Task]:
    return [Task((0,), 0, len(root.entries))] if len(root.entries) else []


class CpuJob:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._lists = _NO_LISTS if root.dense else root.lists
        self._idle: list[Workspace] = [new_workspace(root)] if len(root.entries) else []

    def run(self, task: Task, query: Query, seconds: float, split: bool) -> Outcome:
        try:
            work = self._idle.pop()
        except IndexError:
            work = new_workspace(self._root)
        change, budget = self._root.problem.change, int(seconds * EFFORT_PER_SECOND)
        bounds = KernelTask(np.array(task.cursor, np.int64), task.base, task.stop)
        status = search(work, self._lists, query, change, bounds, budget)
        depth, heads, codes, tally, *_ = work.progress[0].item()
        if depth < 0:  # it stopped while replaying
            outcome = Outcome(NO_GROUPS, [task], 0.0)
        else:
            frames = work.frames[: depth + 1]
            reached = tuple((frames["at"] - frames["first"]).tolist())
            sizes = (frames["end"] - frames["first"]).tolist()
            rest = [] if status == OK else _remainder(task._replace(cursor=reached), sizes, split)
            share = _position(reached, sizes) - task.position
            outcome = Outcome(Groups(copied(work.heads[:heads]), copied(work.codes[:codes]), tally), rest, share)
        emptied = status == OUTPUT and heads > 0  # the next run has the whole buffer again
        must_grow = status not in (OK, PAUSED) and not emptied
        self._idle.append(enlarged(work, status) if must_grow else work)
        return outcome


def _remainder(task: Task, sizes: list[int], split: bool) -> list[Task]:
    """Give what is left of a task: whole, or cut at the shallowest depth that has a choice."""
    cursor, base, stop, _ = task
    while base < len(cursor) - 1 and cursor[base] >= stop:
        base += 1
        stop = sizes[base]
    parts = [(cursor, stop)]
    if split:
        start = cursor[base]
        cuts = sorted({start, (start + stop) // 2, stop})
        parts = [((*cursor[:base], a), b) for a, b in itertools.pairwise(cuts)][::-1]
        if base < len(cursor) - 1:
            parts.append((cursor, start))
    return [Task(path, base, end, _position(path, sizes)) for path, end in parts]


def _position(cursor: tuple[int, ...], sizes: list[int]) -> float:
    position = cursor[-1] / sizes[len(cursor) - 1]
    for depth in range(len(cursor) - 2, -1, -1):
        position = (cursor[depth] - 1 + position) / sizes[depth]
    return position
