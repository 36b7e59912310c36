"""The depth-first itemset search. `kernels/itemsets/search.cu` is the CUDA twin.

A node's children are found among its later siblings, by delivering occurrence lists while the
data is sparse and by ANDing bitmaps once it is dense. Scores never grow with the itemset, so a
sibling that fails is gone from the whole subtree. For closed and maximal itemsets the earlier
siblings are followed too: one that occurs in all of a node's rows dooms the node's subtree, and
one that still passes shows that the node isn't maximal. Tasks therefore share nothing.
"""

from typing import Any

from gpumine.algorithms.itemsets.cpu.bitmaps import conjoin, intersect_siblings, look_ahead, score_of
from gpumine.algorithms.itemsets.cpu.lists import deliver, lay_out, sort_entries
from gpumine.algorithms.itemsets.cpu.output import add_code, insert_code, report
from gpumine.algorithms.itemsets.cpu.workspace import DONE, LISTED, OUTPUT, PAUSED, shortage
from gpumine.algorithms.itemsets.measures.gaps import has_run
from gpumine.algorithms.itemsets.measures.milestones import find_milestones
from gpumine.algorithms.itemsets.measures.screen import screen
from gpumine.algorithms.itemsets.query import ALL, MAXIMAL
from gpumine.algorithms.itemsets.root import compiled_wanted
from gpumine.native.jit import helper, kernel, spans


@kernel
def search(workspace: Any, lists: Any, query: Any, shift: Any, cursor: Any, base: int, stop: int, budget: int) -> int:
    """Continue from `cursor` until child `stop` at depth `base`, or until `budget` is spent.

    `cursor` gives the next child at each depth. The nodes on the way to it are rebuilt without
    being reported; `progress.depth` stays -1 if the search returns before they are.
    """
    work, data = spans(workspace), spans(lists)
    frames, progress = work.frames, work.progress[0]
    progress.heads = progress.codes = progress.tally = progress.effort = 0
    depth, replay, status = 0, len(cursor) - 1, DONE
    frames[0].at = cursor[0] - (replay > 0)
    while True:
        parent, silent = frames[depth], depth < replay
        if not silent:
            if parent.at >= (parent.first + stop if depth == base else parent.end):
                if depth == base:
                    break
                depth, replay = depth - 1, 0
                continue
            if progress.effort > budget + parent.grace:
                status = PAUSED
                break
        if _hopeless(query, parent, work.entries[parent.at].score, silent):
            parent.at += 1
            continue
        status = shortage(work, parent, depth)
        if status != DONE:
            break
        node, began = frames[depth + 1], progress.effort
        status = _visit(work, data, query, spans(shift), parent, node, depth == 0, silent)
        if status != DONE:
            break
        parent.at += 1
        if node.first < node.end:
            depth += 1
            node.at, node.grace = node.first, parent.grace + 5 * (progress.effort - began)
            if silent:
                node.at += cursor[depth] - (depth < replay)
    progress.depth = -1 if depth < replay else depth
    return status


@helper
def _hopeless(query: Any, parent: Any, score: int, silent: bool) -> bool:
    """Whether neither a parent's next child nor anything below it can be reported."""
    required = parent.required + 1
    beaten = score < query.floor or (score == query.floor and required > query.tie_length)
    short = required + parent.optional + parent.end - parent.at - 1 < query.min_length
    return bool((beaten and not silent) or short or required > query.max_length)


@helper
def _visit(work: Any, data: Any, query: Any, shift: Any, parent: Any, node: Any, top: bool, silent: bool) -> int:
    """Report a parent's next child, and make `node` its frame. That has no entries to visit if it is a leaf."""
    entry, matrix, progress = work.entries[parent.at], work.matrix, work.progress[0]
    support, score = int(entry.support), int(entry.score)
    listed, words = parent.level == LISTED, matrix.plan.shape[0].words
    rows = data.occurrences[entry.start :] if top else work.lists[parent.lists + entry.start :]
    bitmap, items = work.stack[(parent.level + 1) * words :], data.items if listed else matrix.items
    node.begin = node.first = node.end = parent.end
    node.required, node.optional = parent.required + 1, parent.optional
    node.level, node.path = parent.level + 1, parent.path + parent.required + parent.optional
    progress.effort += 30

    sightings, seeking = 0, query.kind != ALL or _may_grow(query, parent, score, silent)
    if listed and seeking:
        sightings = deliver(work, data, query, parent, node, rows)
    elif not listed and (seeking or shift is not None):
        conjoin(bitmap, work.stack[parent.level * words :], matrix.bits[entry.slot * words :], words)
        # Walking the bits pays only if the subtree could be large.
        if query.full and not silent and 4 * support <= words << min(parent.end - parent.at - 1, 16):
            progress.effort += support
            if not has_run(matrix.plan, bitmap, support, score, max(query.min_score, query.floor)):
                return DONE
        if seeking:
            intersect_siblings(work, query, parent, node, bitmap)
    if query.listing:
        insert_code(work.paths[parent.path :], work.paths[node.path :], node.path - parent.path, 2 * items[entry.slot])
    if not _sift(work, query, node, bitmap, items, listed, support, score):
        node.first = node.end
        return DONE

    reported = query.kind != MAXIMAL or node.end == node.begin
    if query.kind == MAXIMAL and node.end - node.first > 1 and not listed:
        joint, joint_score, reported = look_ahead(work, node, bitmap, query.min_score)
        if joint:  # the only itemset below that can be maximal
            for index in range(node.first, node.end):
                _absorb(work, query, node, items[work.entries[index].slot], False)
            support, score, node.first = joint, joint_score, node.end

    longest = node.required + node.optional + node.end - node.first
    if node.required >= query.max_length or longest < query.min_length:
        node.first = node.end
    if node.first < node.end:
        node.lists = parent.lists_end
        status = lay_out(work, data, node, rows, support, sightings) if listed else DONE
        if status != DONE:
            return status
        deep = query.kind != ALL or (node.end - node.first > 2 and node.required + 1 < query.max_length)
        if deep and node.level != LISTED:  # rarest first, so that long tails meet short bitmaps
            sort_entries(work.entries, node.first, node.end, 1 << 32)

    if not reported or silent or not compiled_wanted(query, support, score):
        return DONE
    marks = 1
    if shift is not None:
        columns = rows if listed else matrix.rows
        if len(shift.statistics):
            marks = screen(shift, bitmap, words, listed, columns, support, node.required)
        else:
            marks = find_milestones(shift, work.marks, bitmap, words, listed, columns, support, node.first < node.end)
        progress.effort += 4 * (support if listed else words)
        if marks < 0:
            marks, node.first = 0, node.end
    return DONE if report(work, query, node, support, score, shift is not None, marks) else OUTPUT


@helper
def _may_grow(query: Any, parent: Any, score: int, silent: bool) -> bool:
    required = parent.required + 1
    unbeaten = silent or score > query.floor or required < query.tie_length
    return bool(parent.at + 1 < parent.end and required < query.max_length and unbeaten)


@helper
def _sift(work: Any, query: Any, node: Any, bitmap: Any, items: Any, listed: bool, support: int, score: int) -> bool:
    """Keep the candidates that pass, and take the perfect extensions into the itemset. False if it is doomed."""
    entries, first, kept = work.entries, node.first, node.begin
    node.first = kept
    for index in range(kept, node.end):
        slot, count = entries[index].slot, entries[index].support
        if count == support:
            if index < first:
                return False
            _absorb(work, query, node, items[slot], query.kind == ALL)
            continue
        found = (
            entries[index].score
            if listed
            else score_of(work, query, bitmap, slot, count, support, score, index >= first)
        )
        entries[kept].slot, entries[kept].support, entries[kept].score = slot, count, found
        kept += found >= query.min_score
        if index < first:
            node.first = kept
    node.end = kept
    return True


@helper
def _absorb(work: Any, query: Any, node: Any, item: int, optional: bool) -> None:
    if query.listing:
        add_code(work.paths[node.path :], node.required + node.optional, 2 * item + optional)
    node.optional += optional
    node.required += not optional
