"""Many small groups as one search. Each group gets items of its own, so no itemset spans two."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.measure import Ends
from gpumine.algorithms.itemsets.query import MAXIMAL
from gpumine.algorithms.itemsets.search import Search
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Answer, Listing, Sorted, TooMany
from gpumine.data.clock import MOST_TICKS, Stamps
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.miners.common.apart import Found
from gpumine.miners.common.selection import Posed, Question
from gpumine.results.arrays import name_lists
from gpumine.results.itemsets import InSpells
from gpumine.runtime.machine import Machine

_SMALL = 5000  # transactions
_FALL = 0.8  # of the threshold, from one search for the strongest rows to the next
_MOST_TRIED = 5_000_000  # rows in one such search


def pools(groups: Groups, question: Question) -> list[np.ndarray]:
    """Choose groups that can share a search: small ones, whose thresholds come to the same."""
    sizes, ticks = np.diff(groups.starts), groups.whole.stamps.ticks
    small = np.flatnonzero(sizes <= _SMALL)
    if (
        not (question.poolable and question.selection.poolable)
        or (int(ticks.max()) - min(int(ticks.min()), groups.whole.start)) * (len(small) + 1) > MOST_TICKS
    ):
        return []
    keys = sizes[small] if question.has_shares else np.zeros_like(small)
    by_key = np.argsort(keys, kind="stable")
    return [pool for pool in np.split(small[by_key], np.flatnonzero(np.diff(keys[by_key])) + 1) if len(pool) > 1]


class Pool:
    """Some groups end to end in time. An item of the pool is a group's item, and is named by its own number."""

    def __init__(self, groups: Groups, members: np.ndarray) -> None:
        whole, sizes = groups.whole, np.diff(groups.starts)[members]
        firsts = np.cumsum(sizes) - sizes
        rows = np.repeat(groups.starts[members] - firsts, sizes) + np.arange(sizes.sum())
        times, offsets, items, count = whole.transactions.take(rows)
        spans = times[firsts + sizes - 1] - times[firsts]
        in_turn = times - np.repeat(times[firsts], sizes) + np.repeat(np.cumsum(spans) - spans, sizes)
        early = 0 if whole.since is None else times[firsts] - whole.since
        self._ends = Ends(np.repeat(in_turn[firsts] - early, sizes), np.repeat(firsts + sizes - 1, sizes))

        pairs = pc.dictionary_encode(np.repeat(np.repeat(members, sizes), np.diff(offsets)) * count + items)
        rising = np.argsort(pairs.dictionary)
        self._group_of, self._item_of = np.divmod(np.asarray(pairs.dictionary)[rising], max(count, 1))
        codes = np.argsort(rising).astype(np.int32)[pairs.indices]
        numbers, since = pa.array(np.arange(len(rising))), int(self._ends.since.min())
        self._database = Database(Stamps(in_turn, whole.clock), offsets, codes, numbers, since=since)
        self._stamps, self._names, self._size = whole.stamps[rows], whole.names, int(sizes[0])

    def mined(
        self, question: Question, machine: Machine, counting: bool, spells: bool, limit: int
    ) -> Found | int | None:
        """Give None if the groups have to be mined one by one after all."""
        posed = question.posed(self._database, self._size)
        posed = replace(posed, mined=posed.mined._replace(problem=replace(posed.mined.problem, ends=self._ends)))
        answer = self._top(posed, posed.top, machine) if posed.top else posed.answer(machine, counting, limit)
        if answer is None or isinstance(answer, int):
            return answer
        if counting:
            return answer.count
        context = posed.mined._replace(database=replace(self._database, stamps=self._stamps))
        found = question.result(context, _in_order(answer, machine.threads), machine.threads)
        table = (found.spells() if spells and isinstance(found, InSpells) else found.to_arrow()).combine_chunks()
        items = table["items"].combine_chunks()
        codes, offsets = np.asarray(items.flatten().dictionary_decode()), np.asarray(items.offsets)
        named = name_lists(offsets, self._item_of[codes], self._names)
        return Found(table.set_column(0, "items", named), self._group_of[codes[offsets[:-1]]])

    def _top(self, posed: Posed, how_many: int, machine: Machine) -> Answer | None:
        """Lower one threshold for all the groups that still lack rows, unless some have too many near it."""
        problem, query = posed.mined.problem, posed.query
        singles, done, kept = ItemSupports(problem), np.zeros(self._group_of.max(initial=0) + 1, bool), []
        floor = query.min_ps if query.kind == MAXIMAL else max(singles.best_ps, query.min_ps)
        while True:
            search = Search(
                problem, query._replace(min_ps=floor), singles.without(np.flatnonzero(done[self._group_of]))
            )
            try:
                listing = Listing(partial(search.find, machine), machine.threads, _MOST_TRIED)
            except TooMany:
                return None
            rows = _in_order(listing, machine.threads).strongest(listing.count)
            groups = self._group_of[rows.items[rows.offsets[:-1]]]
            counts, by_group = np.bincount(groups, minlength=len(done)), np.argsort(groups, kind="stable")
            ranks = np.arange(rows.count) - np.repeat(np.cumsum(counts) - counts, counts)
            done |= (counts >= how_many) | (floor == query.min_ps)
            kept.append(order.take(rows, by_group[(ranks < how_many) & done[groups[by_group]]]))
            if done[self._group_of].all():
                return Sorted(order.concatenate(kept))
            floor = max(query.min_ps, min(floor - 1, int(floor * _FALL)))


def _in_order(answer: Answer, threads: int) -> Answer:
    """Sort an answer, however long, so that each group's rows are strongest first."""
    return Sorted(answer.whole(), None, threads) if isinstance(answer, Listing) else answer
