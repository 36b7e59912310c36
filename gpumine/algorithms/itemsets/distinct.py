"""Itemsets that share no item, taken greedily by worth: (length - 1) * strength.

Each round is a branch and bound for the few groups of greatest worth among the items that are left. Every group
worth as much as the last of those is then at hand, so rows can be taken until the best one left is worth less.
"""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.query import Groups, Problem, Query
from gpumine.algorithms.itemsets.search import Search
from gpumine.algorithms.rows.table import Rows
from gpumine.algorithms.transactions import UNLIMITED
from gpumine.runtime.machine import Machine

_LEADERS_PER_ROW = 8  # sought in a round, for each row taken so far


class _Leader(NamedTuple):
    """A group's best itemset. These sort in the order of taking."""

    minus_worth: int
    minus_ps: int
    items: list[int]
    support: int
    codes: list[int]


def distinct(problem: Problem, query: Query, machine: Machine, how_many: int | None) -> Rows:
    """`query.bias` is what has to be added to ps to give a row's strength."""
    query = query._replace(min_length=max(2, query.min_length), worth=1)
    taken = list(islice(_in_turn(problem, query, machine), min(how_many or UNLIMITED, UNLIMITED)))
    offsets = np.cumsum([0, *(len(row.items) for row in taken)], dtype=np.int32)
    items = np.array([item for row in taken for item in row.items], np.int32)
    support, ps = np.array([[row.support for row in taken], [-row.minus_ps for row in taken]], np.int64)
    return Rows(offsets, items, support, ps, np.zeros(len(taken), np.int32))


def _in_turn(problem: Problem, query: Query, machine: Machine) -> Iterator[_Leader]:
    singles, used, rows = ItemSupports(problem), set[int](), 0
    while used.isdisjoint(problem.containing):
        search = Search(problem, query, singles.without(list(used)))
        leaders, floor = _leaders(search, query, machine, 1 + _LEADERS_PER_ROW * rows)
        heapq.heapify(leaders)
        while leaders and -leaders[0].minus_worth >= floor:
            best = heapq.heappop(leaders)
            if used.isdisjoint(best.items):
                used.update(best.items)
                rows += 1
                yield best
            elif all(code & 1 for code in best.codes if code >> 1 in used):  # it has lost only optional items
                codes = [code for code in best.codes if code >> 1 not in used]
                if len(codes) >= query.min_length:
                    heapq.heappush(leaders, _leader(query, codes, best.support, -best.minus_ps))
        if floor == query.worth:
            return


def _leaders(search: Search, query: Query, machine: Machine, wanted: int) -> tuple[list[_Leader], int]:
    """Give all the groups whose worth reaches some floor, and that floor. It leaves `wanted` groups, or all."""
    floor, held = query.worth, list[_Leader]()

    def bounded() -> Query:
        return query._replace(worth=floor)

    for groups in search.groups(machine, bounded):
        worths = _worths(groups, query)
        known = np.append(worths, [-each.minus_worth for each in held])
        if len(known) >= wanted:
            floor = max(floor, int(np.partition(known, -wanted)[-wanted]))
        held = [each for each in held if -each.minus_worth >= floor]
        heads, ends = groups.heads, np.cumsum(groups.heads["required"] + groups.heads["optional"])
        for at in np.flatnonzero(worths >= floor):
            support, ps, _, required, optional = heads[at].item()
            held.append(_leader(query, groups.codes[ends[at] - required - optional : ends[at]].tolist(), support, ps))
    return held, floor


def _worths(groups: Groups, query: Query) -> np.ndarray:
    lengths = np.minimum(groups.heads["required"] + groups.heads["optional"], query.max_length).astype(np.int64)
    return np.asarray((lengths - 1) * (groups.heads["measure"] + query.bias) * (lengths >= query.min_length))


def _leader(query: Query, codes: list[int], support: int, ps: int) -> _Leader:
    longest = sorted(codes, key=lambda code: code & 1)[: query.max_length]  # required items, then the first optional
    items = sorted(code >> 1 for code in longest)
    return _Leader(-(len(items) - 1) * (ps + query.bias), -ps, items, support, codes)
