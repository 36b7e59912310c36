"""The depth-first itemset search. `kernels/itemsets/search.cu` is the CUDA twin.

It is Eclat: a node's children are those of its later siblings that still pass when joined with it.
Period-support (ps) is anti-monotone, so a sibling that fails is gone from the whole subtree. While
the data is sparse, candidates are counted by LCM's occurrence deliver (`lists.py`), and once it is
dense by ANDing bitmaps (`bitmaps.py`), which shorten as the search goes down (`repacking.py`).

A candidate that is in all of a node's transactions is a perfect extension, and joins the itemset
without a branch. For closed and maximal itemsets the earlier siblings are followed too. If one is a
perfect extension, another branch has this closure (LCM's prefix-preserving test), and the subtree is
pruned. If one still passes, the node isn't maximal. So tasks share nothing.

If a node passes with several of its children at once, so does every subset of them. Counting needs no search there,
and only the whole can be maximal.
"""

import numpy as np

from gpumine.algorithms.itemsets.cpu.bitmaps import (
    candidate_ps,
    conjoin,
    drop_rare_earlier,
    extends,
    has_support,
    intersect_siblings,
    join_tail,
    measures_of,
)
from gpumine.algorithms.itemsets.cpu.bounds import Bounds, is_hopeless
from gpumine.algorithms.itemsets.cpu.criteria import (
    Criteria,
    borders_all,
    drop_strangers,
    has_neighbours,
    is_kept,
    is_measured,
    may_skip,
)
from gpumine.algorithms.itemsets.cpu.lists import BY_SUPPORT, deliver, lay_out, sort_entries
from gpumine.algorithms.itemsets.cpu.output import add_code, insert_code, report
from gpumine.algorithms.itemsets.cpu.repacking import matrix_of, repack
from gpumine.algorithms.itemsets.cpu.workspace import LISTED, OK, OUTPUT, PAUSED, Frame, KernelTask, Workspace, shortage
from gpumine.algorithms.itemsets.groups import count_rows
from gpumine.algorithms.itemsets.measures.milestones import find_milestones
from gpumine.algorithms.itemsets.measures.screen import screen
from gpumine.algorithms.itemsets.query import ALL, CLOSED, MAXIMAL, TALLIED, ChangeQuery, Occurrences, Query
from gpumine.algorithms.itemsets.root import Lists, Matrix, compiled_only_counts, compiled_wanted, worth_of
from gpumine.native.jit import by_reference, helper, kernel, spans

_VISIT_EFFORT = 30  # clock cycles, roughly, as all effort is
_SCAN_EFFORT = 4  # for each word or occurrence
_GRACE = 5  # times what a node cost to build: how far a search may overrun rather than build it again


@kernel
def search(
    workspace: Workspace,
    lists: Lists,
    asked: Query,
    change: ChangeQuery | None,
    further: Criteria | None,
    bounds: Bounds | None,
    task: KernelTask,
    budget: int,
) -> int:
    """Continue a task to its end, or until `budget` is spent.

    The nodes on the way to its cursor are *replayed*: rebuilt without being reported.
    `progress.depth` stays -1 if the search returns before they all are.
    """
    work, data = by_reference(spans(workspace)), by_reference(spans(lists))
    query, criteria = by_reference(asked), spans(further)
    frames, progress, cursor = work.frames, work.progress[0], task.cursor
    progress.heads = progress.codes = progress.tally = progress.effort = 0
    depth, status = 0, OK
    resume_depth = len(cursor) - 1
    frames[0].at = _resumed_child(cursor, 0)
    while True:
        parent = frames[depth]
        replaying = depth < resume_depth
        if not replaying:
            end = parent.first + task.stop if depth == task.base else parent.end
            if parent.at >= parent.tail:
                _tally_tail(work, query, parent, end)
            if parent.at >= end:
                if depth == task.base:
                    break
                depth -= 1
                resume_depth = 0
                continue
            if progress.effort > budget + parent.grace:
                status = PAUSED
                break
        if _is_pruned(query, parent, work.entries[parent.at].ps, replaying):
            parent.at += 1
            continue
        status = shortage(work, parent, depth)
        if status != OK:
            break
        node, began = frames[depth + 1], progress.effort
        status = _visit(work, data, query, change, criteria, depth, replaying)
        if status != OK:
            break
        support = work.entries[parent.at].support
        parent.at += 1
        if node.first < node.end and (replaying or not is_hopeless(spans(bounds), work, query, node)):
            if parent.bitmap != LISTED:
                levels_left = query.max_length - node.required
                with_rows = change is not None or is_measured(criteria)
                repack(work, node, matrix_of(work, parent), support, levels_left, with_rows)
            depth += 1
            node.at = node.first
            node.grace = parent.grace + _GRACE * (progress.effort - began)
            if replaying:
                node.at += _resumed_child(cursor, depth)
    progress.depth = -1 if depth < resume_depth else depth
    return status


@helper
def _resumed_child(cursor: np.ndarray, depth: int) -> int:
    return int(cursor[depth] if depth == len(cursor) - 1 else cursor[depth] - 1)


@helper
def _tally_tail(work: Workspace, query: Query, parent: Frame, end: int) -> None:
    """Count the children up to `end`, each with any subset of its later siblings. None of them is maximal."""
    while parent.at < end and query.kind == ALL:
        optional = parent.optional + _later_siblings(parent)
        work.progress[0].tally += count_rows(parent.required + 1, optional, query.min_length, query.max_length)
        parent.at += 1
    parent.at = max(parent.at, end)


@helper
def _is_pruned(query: Query, parent: Frame, ps: int, replaying: bool) -> bool:
    """Whether neither a parent's next child nor anything below it can be reported."""
    required = parent.required + 1
    outranked = ps < query.floor or (ps == query.floor and required > query.tie_length)
    longest = required + parent.optional + _later_siblings(parent)
    outranked |= worth_of(query, longest, ps) < query.worth
    return (outranked and not replaying) or longest < query.min_length or required > query.max_length


@helper
def _later_siblings(parent: Frame) -> int:
    return parent.end - parent.at - 1


@helper
def _visit(
    work: Workspace,
    data: Lists,
    query: Query,
    change: ChangeQuery | None,
    criteria: Criteria | None,
    depth: int,
    replaying: bool,
) -> int:
    """Make the frame of a parent's next child, and report its itemset. A leaf's frame has no entries to visit."""
    parent, node = work.frames[depth], work.frames[depth + 1]
    entry = work.entries[parent.at]
    matrix = matrix_of(work, parent)
    own = _occurrences(work, data, matrix, parent, depth)
    support, ps = own.support, int(entry.ps)
    items = data.items if own.listed else work.matrix.items
    item = items[entry.slot]
    judged = change is not None or may_skip(criteria)  # on its own occurrences, before it is reported
    _open(work, parent, node, own.words)

    # 1. Count the candidates.
    deliveries = 0
    extending = query.kind != ALL or _may_grow(query, parent, ps, replaying)
    if own.listed:
        if extending:
            deliveries = deliver(work, data, query, criteria, parent, node, own.rows)
    elif extending or judged:  # otherwise nothing reads the bitmap, and it isn't made
        conjoin(own.bitmap, work.stack[parent.bitmap :], matrix.bits[entry.slot * own.words :], own.words)
        if extending:
            intersect_siblings(work, matrix, query, parent, node, own.bitmap, has_neighbours(criteria))

    # 2. Keep those that pass, and absorb the perfect extensions.
    if query.listing:
        insert_code(work.paths[parent.path :], work.paths[node.path :], node.path - parent.path, 2 * item)
    drop_strangers(criteria, work, items, item, node)
    if not _keep_passing(work, matrix, query, criteria, node, own, items, ps):
        _make_leaf(node)
        return OK
    childless = node.first == node.end
    reported = query.kind != MAXIMAL or node.end == node.begin
    if query.kind == CLOSED and has_neighbours(criteria):
        reported = not has_support(work.entries, node.begin, node.end, support)
    if query.worth and not replaying:
        reported = worth_of(query, node.required + node.optional, ps) >= query.worth
        if not _children_have_worth(work, query, node):
            _make_leaf(node)

    # 3. Lay out the children for their own visits, and find those that need none.
    status = _prepare_children(work, data, query, depth, own, deliveries)
    if status != OK:
        return status
    node.tail = node.end
    tallying = query.kind == ALL and compiled_only_counts(query) and not judged
    if (tallying or query.kind == MAXIMAL) and node.first < node.end:
        tail = node.end - 1 if own.listed else join_tail(work, matrix, criteria, node, own, ps, query.min_ps)
        node.tail = min(max(tail, node.end + node.optional - TALLIED), node.end) if tallying else tail + 1

    # 4. For closed and maximal itemsets, consult the earlier siblings.
    whole_tail = node.first < node.end and node.tail == node.first + 1
    if query.kind == MAXIMAL and not own.listed and (childless or whole_tail):
        joint = own.bitmap[own.words * whole_tail :]  # only the node with all its children can be maximal
        reported = not extends(work, matrix, criteria, node, joint, query.min_ps)
        if reported and whole_tail:
            support, ps = measures_of(work, matrix, criteria, joint)
            for index in range(node.first, node.end):
                _absorb(work, query, node, items[work.entries[index].slot], False)
        _make_leaf(node)
    if query.kind != ALL and not own.listed:
        drop_rare_earlier(work, matrix, node, own.bitmap, query.min_ps)
    if not reported or replaying or not compiled_wanted(query, support, ps):
        return OK

    # 5. Apply any further measure, and report.
    copies, with_milestones = 1, False
    if change is not None:
        copies = _measure_change(work, spans(change), node, own)
        with_milestones = not _screens(spans(change))
    if may_skip(criteria) and not is_kept(criteria, work, matrix, own):
        return OK
    return OK if report(work, query, node, support, ps, with_milestones, copies) else OUTPUT


@helper
def _occurrences(work: Workspace, data: Lists, matrix: Matrix, parent: Frame, depth: int) -> Occurrences:
    """Say where the transactions of a parent's next child are, or for a bitmap will be."""
    entry, words = work.entries[parent.at], matrix.plan.shape[0].words
    listed = parent.bitmap == LISTED
    if not listed:
        rows = matrix.rows
    elif depth == 0:
        rows = data.occurrences[entry.start :]
    else:
        rows = work.lists[parent.lists + entry.start :]
    return Occurrences(listed, rows, work.stack[parent.bitmap + words :], words, np.int64(entry.support))  # type: ignore[arg-type]


@helper
def _open(work: Workspace, parent: Frame, node: Frame, words: int) -> None:
    node.begin = node.first = node.end = parent.end
    node.required = parent.required + 1
    node.optional = parent.optional
    node.bitmap = parent.bitmap + words
    node.packings, node.packed_block = parent.packings, parent.packed_block
    node.packed_bits, node.packed_end = parent.packed_bits, parent.packed_end
    node.path = parent.path + parent.required + parent.optional
    work.progress[0].effort += _VISIT_EFFORT


@helper
def _make_leaf(node: Frame) -> None:
    node.end = node.first


@helper
def _may_grow(query: Query, parent: Frame, ps: int, replaying: bool) -> bool:
    required = parent.required + 1
    in_the_running = replaying or ps > query.floor or required < query.tie_length
    return _later_siblings(parent) > 0 and required < query.max_length and in_the_running


@helper
def _keep_passing(
    work: Workspace,
    matrix: Matrix,
    query: Query,
    criteria: Criteria | None,
    node: Frame,
    own: Occurrences,
    items: np.ndarray,
    ps: int,
) -> bool:
    """Drop the candidates that fail. False if an earlier sibling is a perfect extension, which prunes the node.

    To be perfect, an extension must also be a neighbour of every other candidate.
    """
    entries, first_later, kept = work.entries, node.first, node.begin
    node.first = kept
    for index in range(kept, node.end):
        slot, support, own_ps = entries[index].slot, entries[index].support, entries[index].ps
        later = index >= first_later
        perfect = support == own.support and borders_all(criteria, work, items, items[slot], node.begin, kept)
        if perfect and borders_all(criteria, work, items, items[slot], index + 1, node.end):
            if not later:
                return False
            _absorb(work, query, node, items[slot], query.kind == ALL)
            continue
        if not own.listed:  # `extends` has the last word on an earlier sibling
            own_ps = candidate_ps(work, matrix, query, criteria, own, ps, entries[index]) if later else support - 1
        entries[kept].slot, entries[kept].support, entries[kept].ps = slot, support, own_ps
        kept += own_ps >= query.min_ps  # with no branch, since it is hard to predict
        if not later:
            node.first = kept
    node.end = kept
    return True


@helper
def _children_have_worth(work: Workspace, query: Query, node: Frame) -> bool:
    """Whether some children might together reach `query.worth`. Each one ruled out makes it harder for the rest."""
    hopeful, before = node.end - node.first, -1
    while hopeful and hopeful != before:
        before, hopeful = hopeful, 0
        for index in range(node.first, node.end):
            hopeful += worth_of(query, node.required + node.optional + before, work.entries[index].ps) >= query.worth
    return hopeful > 0


@helper
def _absorb(work: Workspace, query: Query, node: Frame, item: int, optional: bool) -> None:
    if query.listing:
        add_code(work.paths[node.path :], node.required + node.optional, 2 * item + optional)
    node.optional += optional
    node.required += not optional


@helper
def _prepare_children(
    work: Workspace, data: Lists, query: Query, depth: int, occurrences: Occurrences, deliveries: int
) -> int:
    node = work.frames[depth + 1]
    children = node.end - node.first
    if node.required >= query.max_length or node.required + node.optional + children < query.min_length:
        _make_leaf(node)
    if node.first == node.end:
        return OK
    node.lists = work.frames[depth].lists_end
    status = lay_out(work, data, node, occurrences.rows, occurrences.support, deliveries) if occurrences.listed else OK
    order_matters = query.kind != ALL or (children > 2 and node.required + 1 < query.max_length)
    if status == OK and order_matters and node.bitmap != LISTED:  # rarest first, so that long tails meet few rows
        sort_entries(work.entries, node.first, node.end, BY_SUPPORT)
    return status


@helper
def _screens(change: ChangeQuery) -> bool:
    return len(change.statistics) > 0


@helper
def _measure_change(work: Workspace, change: ChangeQuery, node: Frame, occurrences: Occurrences) -> int:
    """Give the number of rows to report, and prune the subtree if no superset can have any."""
    if _screens(change):
        found = screen(change, occurrences, node.required)
    else:
        found = find_milestones(change, work.milestones, occurrences, node.first < node.end)
    work.progress[0].effort += _SCAN_EFFORT * (occurrences.support if occurrences.listed else occurrences.words)
    if found < 0:
        _make_leaf(node)
    return max(found, 0)
