"""Rules with one consequent. As `Rows`, their items are the antecedent, their `measure` is its support, and their
`detail` is the consequent."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.itemsets import search as itemsets
from gpumine.algorithms.itemsets.index import index_of, supports_of
from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Listing, Ready
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.algorithms.rules import testing
from gpumine.algorithms.rules.lookup import NOTHING, Lookup, lookup_of, support_without
from gpumine.algorithms.rules.testing import Cells, likelihood_ratio
from gpumine.algorithms.significance import least_statistic
from gpumine.algorithms.transactions import Transactions
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import copied, require
from gpumine.native.simd import compare_fractions
from gpumine.runtime.machine import Machine
from gpumine.runtime.scheduler import in_order

_ITEMSETS_AT_ONCE = 1 << 13
_ITEMSET_BYTES = 160  # roughly, while they are joined and hashed


class Asked(NamedTuple):
    min_support: int
    min_confidence: Fraction
    min_lift: Fraction
    max_length: int
    consequents: int  # how many are tried in all, or 0 to keep rules untested


class _Limits(NamedTuple):
    then: int  # the only consequent, or NOTHING
    confidence: tuple[int, int]
    lift: tuple[int, int]
    item_supports: np.ndarray
    statistics: np.ndarray  # the least G by the antecedent's length, or nothing


def rules_in(data: Transactions, asked: Asked, then: int, machine: Machine, limit: int) -> Iterator[Ready]:
    """Find the rules for the consequent `then`, or for every one if that is NOTHING."""
    found = _frequent(Problem(data, containing=() if then == NOTHING else (then,)), asked, machine, limit)
    longest = int(np.diff(found.offsets).max(initial=0))
    if longest < 2:
        return
    index, counted = cache(lambda: index_of(data, asked.min_support)), found
    if then != NOTHING:
        antecedents = _antecedents(found, then)
        counted = order.concatenate([found, antecedents._replace(support=supports_of(index(), antecedents))])
    lookup = lookup_of(counted, data.n_items, len(data.times))
    # Where the threads will want the index, this builds it first.
    item_supports = index().support if asked.consequents or then != NOTHING else supports(data)
    items = int(np.count_nonzero(item_supports >= asked.min_support))
    lengths = range(longest if asked.consequents else 0)
    factors = np.array([testing.trials(items, asked.consequents, max(length, 1)) for length in lengths], float)
    shares = asked.min_confidence.as_integer_ratio(), asked.min_lift.as_integer_ratio()
    limits = _Limits(then, *shares, item_supports, np.array([least_statistic(each) for each in factors], float))

    def rules_from(first: int) -> Ready:
        sizes = np.diff(found.offsets[first : first + _ITEMSETS_AT_ONCE + 1]).astype(np.int64)
        room = empty_rows(int(sizes.sum()), int(sizes @ sizes))
        sources = np.empty(room.count, np.int32)
        count = _list_rules(lookup, limits, first, first + len(sizes), room, sources)
        measures = (copied(column[:count]) for column in (room.support, room.measure, room.detail))
        rules = Rows(copied(room.offsets[: count + 1]), copied(room.items[: room.offsets[count]]), *measures)
        if asked.consequents and count:
            rules = order.take(
                rules, np.flatnonzero(testing.stand_out(index(), lookup, rules, sources[:count], factors))
            )
        return Ready(rules)

    yield from in_order(rules_from, range(0, found.count, _ITEMSETS_AT_ONCE), machine.threads)


def _frequent(problem: Problem, asked: Asked, machine: Machine, limit: int) -> Rows:
    query = Query(asked.min_support - 1, max_length=asked.max_length)
    listing = Listing(itemsets.finder(problem, query, machine), machine.threads, limit)
    ways_out = "use --max-length, --then or a higher --min-support"
    require(_ITEMSET_BYTES * listing.count, f"making rules of {listing.count:,} frequent itemsets", ways_out)
    return listing.whole()


def _antecedents(found: Rows, then: int) -> Rows:
    longer = order.take(found, np.flatnonzero(np.diff(found.offsets) > 1))
    offsets = longer.offsets - np.arange(longer.count + 1, dtype=np.int32)
    return longer._replace(offsets=offsets, items=longer.items[longer.items != then])


@kernel
def _list_rules(arrays: Lookup, thresholds: _Limits, first: int, stop: int, room: Rows, sources: np.ndarray) -> int:
    lookup, limits, out = spans(arrays), spans(thresholds), spans(room)
    offsets, items, count, used = lookup.itemsets.offsets, lookup.itemsets.items, 0, 0
    for row in range(first, stop):
        start, end, support = offsets[row], offsets[row + 1], lookup.itemsets.support[row]
        for at in range(start, end if end - start > 1 else start):
            consequent = items[at]
            if limits.then != NOTHING and consequent != limits.then:
                continue
            antecedent = support_without(lookup, row, consequent, NOTHING)
            expected = antecedent * limits.item_supports[consequent]
            if compare_fractions(support, antecedent, *limits.confidence) < 0:
                continue
            if compare_fractions(support * lookup.transactions, expected, *limits.lift) < 0:
                continue
            if len(limits.statistics) and not _may_stand_out(lookup, limits, row, consequent, antecedent):
                continue
            for other in range(start, end):
                out.items[used] = items[other]
                used += other != at
            out.support[count], out.measure[count], out.detail[count] = support, antecedent, consequent
            sources[count] = row
            count += 1
            out.offsets[count] = used
    return count


@helper
def _may_stand_out(lookup: Lookup, limits: _Limits, row: int, consequent: int, antecedent: int) -> bool:
    """Whether a rule would pass the test if its rows were independent."""
    start, end = lookup.itemsets.offsets[row], lookup.itemsets.offsets[row + 1]
    for at in range(start, end):
        item = lookup.itemsets.items[at]
        if item == consequent:
            continue
        rest, with_consequent = (
            support_without(lookup, row, item, consequent),
            support_without(lookup, row, item, NOTHING),
        )
        cells = Cells(rest, antecedent, with_consequent, lookup.itemsets.support[row])
        if likelihood_ratio(cells) < limits.statistics[end - start - 1]:
            return False
    return True
