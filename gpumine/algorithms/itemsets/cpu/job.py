"""The itemset search as a job: tasks are stretches of the search tree."""

import itertools
import time
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.cpu.bounds import bounds_for
from gpumine.algorithms.itemsets.cpu.criteria import criteria_of
from gpumine.algorithms.itemsets.cpu.search import search
from gpumine.algorithms.itemsets.cpu.workspace import OK, OUTPUT, PAUSED, KernelTask, Workspace, enlarged, new_workspace
from gpumine.algorithms.itemsets.query import NO_GROUPS, Groups, Query
from gpumine.algorithms.itemsets.root import Lists, Root
from gpumine.native.memory import copied
from gpumine.runtime.scheduler import Outcome

EFFORT_PER_SECOND = 2_000_000_000  # a unit of the search's effort is about a clock cycle

_PROBE_EFFORT = 200_000  # a subtree that takes no more is searched rather than probed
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


def commonest_last(root: Root) -> list[Task]:
    """Cut the tree into ever smaller stretches of ever commoner items.

    The last task is taken first, and it is quickly done and rich in strong itemsets, which then bound the others.
    """
    children = len(root.entries)
    cuts = sorted({0, children, *(children - (children >> shift) for shift in range(1, children.bit_length() - 4))})
    return [Task((start,), 0, stop, start / children) for start, stop in itertools.pairwise(cuts)]


class CpuJob:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._lists = _NO_LISTS if root.dense else root.lists
        self._criteria = criteria_of(root.problem)
        self._idle: list[Workspace] = [new_workspace(root)] if len(root.entries) else []
        self.effort = 0  # spent so far

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return new_workspace(self._root)

    def _search(self, work: Workspace, task: Task, query: Query, budget: int) -> int:
        stretch, bounds = (
            KernelTask(np.array(task.cursor, np.int64), task.base, task.stop),
            bounds_for(self._root, query),
        )
        return search(work, self._lists, query, self._root.problem.change, self._criteria, bounds, stretch, budget)

    def run(self, task: Task, query: Query, seconds: float, split: bool) -> Outcome:
        work = self._workspace()
        status = self._search(work, task, query, int(seconds * EFFORT_PER_SECOND))
        depth, heads, codes, tally, effort, _ = work.progress[0].item()
        self.effort += effort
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

    def estimated_effort(self, query: Query, seconds: float) -> float:
        """Estimate the whole search's effort from random paths down its tree, as Knuth did."""
        random, deadline = np.random.default_rng(0), time.perf_counter() + seconds
        estimates = [self._probe(query, random, deadline)]
        while time.perf_counter() < deadline:
            estimates.append(self._probe(query, random, deadline + seconds))
        return max(sum(estimates) / len(estimates), 1.0)

    def _probe(self, query: Query, random: np.random.Generator, deadline: float) -> float:
        """Go down to a subtree that is small enough to search, and divide its effort by the chance of reaching it."""
        path: tuple[int, ...] = ()
        children, weight = len(self._root.entries), 1.0
        while True:
            chances = np.arange(children, 0, -1.0) ** 2  # a child's subtree grows with its later siblings
            child = int(random.choice(children, p=chances / chances.sum()))
            weight *= float(chances.sum() / chances[child])
            replay, _ = self._sample(Task((*path, child), len(path), child), query, 0)
            effort, children = self._sample(Task((*path, child), len(path), child + 1), query, replay + _PROBE_EFFORT)
            if not children or time.perf_counter() > deadline:
                return weight * (effort - replay)
            path = (*path, child + 1)

    def _sample(self, task: Task, query: Query, budget: int) -> tuple[int, int]:
        """Run a task for its effort alone. If it stops within a child, also give that child's number of children."""
        work = self._workspace()
        while (status := self._search(work, task, query, budget)) not in (OK, PAUSED, OUTPUT):
            work = enlarged(work, status)
        progress, child = work.progress[0], work.frames[task.base + 1]
        unfinished = status != OK and progress["depth"] > task.base
        found = int(progress["effort"]), int(child["tail"] - child["first"]) if unfinished else 0
        self._idle.append(work)
        return found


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
