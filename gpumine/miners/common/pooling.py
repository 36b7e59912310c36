"""Many small groups as one search. Each group gets items of its own, so no itemset spans two."""

from dataclasses import replace
from operator import call

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import SORTED_ROWS, Answer, Sorted
from gpumine.data.clock import MOST_TICKS, Stamps
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.miners.common.apart import Found
from gpumine.miners.common.selection import Question
from gpumine.results.arrays import name_lists
from gpumine.results.itemsets import InSpells
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import in_order

_SMALL = 5000  # transactions


def pools(groups: Groups, question: Question) -> list[np.ndarray]:
    """Choose groups that can share a search: small ones, whose thresholds come to the same."""
    sizes, ticks = np.diff(groups.starts), groups.whole.stamps.ticks
    small = np.flatnonzero(sizes <= _SMALL)
    if (
        not (question.poolable and question.selection.poolable)
        or (int(ticks.max()) - int(ticks.min())) * len(small) > MOST_TICKS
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

        pairs = pc.dictionary_encode(np.repeat(np.repeat(members, sizes), np.diff(offsets)) * count + items)
        rising = np.argsort(pairs.dictionary)
        self._group_of, self._item_of = np.divmod(np.asarray(pairs.dictionary)[rising], max(count, 1))
        codes = np.argsort(rising).astype(np.int32)[pairs.indices]
        self._database = Database(Stamps(in_turn, whole.clock), offsets, codes, pa.array(np.arange(len(rising))))
        self._stamps, self._names, self._size = whole.stamps[rows], whole.names, int(sizes[0])

    def mined(self, question: Question, machine: Machine, counting: bool, spells: bool, limit: int) -> Found | int:
        posed = question.posed(self._database, self._size)
        answer = posed.answer(machine, counting, limit)
        if isinstance(answer, int):
            return answer
        context = posed.mined._replace(database=replace(self._database, stamps=self._stamps))
        found = question.result(context, _in_order(answer, machine.threads), machine.threads)
        table = (found.spells() if spells and isinstance(found, InSpells) else found.to_arrow()).combine_chunks()
        items = table["items"].combine_chunks()
        codes, offsets = np.asarray(items.flatten().dictionary_decode()), np.asarray(items.offsets)
        named = name_lists(offsets, self._item_of[codes], self._names)
        return Found(table.set_column(0, "items", named), self._group_of[codes[offsets[:-1]]])


def _in_order(answer: Answer, threads: int) -> Answer:
    """Sort an answer, however long, so that each group's rows are strongest first."""
    if answer.count <= SORTED_ROWS:
        return answer
    return Sorted(order.concatenate(list(in_order(call, answer.parts(), threads)), threads), None, threads)
