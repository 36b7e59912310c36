"""The depth-first itemset search. `kernels/itemsets.cu` is the CUDA twin.

A node's children are found among its later siblings, by delivering occurrence lists while the
data is sparse and by ANDing bitmaps once it is dense. Scores never grow with the itemset, so a
sibling that fails is gone from the whole subtree. For closed and maximal itemsets the earlier
siblings are followed too: one that occurs in all of a node's rows dooms the node's subtree, and
one that still passes shows that the node isn't maximal. Tasks therefore share nothing.
"""

from typing import Any

from gpumine.engine.cpu.bitmaps import carry_over, conjoin, intersect
from gpumine.engine.cpu.lists import deliver, lay_out, sort_entries
from gpumine.engine.cpu.milestones import find_milestones
from gpumine.engine.cpu.workspace import DONE, ENTRIES, FRAMES, LISTED, OUTPUT, PATHS, PAUSED, STACK
from gpumine.engine.gaps import has_run, period_support
from gpumine.engine.jit import helper, kernel, spans
from gpumine.engine.query import ALL, CLOSED, MAXIMAL, TALLIED, UNLIMITED
from gpumine.engine.root import compiled_wanted
from gpumine.engine.rows import count_rows
from gpumine.engine.simd import copy_short

_COVERED = -1
_LONG_BITMAP = 256  # words


@kernel
def search(workspace: Any, lists: Any, query: Any, shift: Any, cursor: Any, base: int, stop: int, budget: int) -> int:
    """Continue from `cursor` until child `stop` at depth `base`, or until `budget` is spent.

    `cursor` gives the next child at each depth. The nodes on the way to it are rebuilt without
    being reported; `progress.depth` stays -1 if the search returns before they are.
    """
    work, data = spans(workspace), spans(lists)
    frames, entries, matrix, progress = work.frames, work.entries, work.matrix, work.progress[0]
    progress.depth, progress.heads, progress.codes, progress.tally = -1, 0, 0, 0
    exact = query.listing | query.full | query.floor | (query.below < UNLIMITED)
    replay = len(cursor) - 1
    frames[0].at = cursor[0] - (replay > 0)
    depth = effort = 0
    status = DONE
    while True:
        parent = frames[depth]
        silent = depth < replay
        if not silent:
            if parent.at >= (parent.first + stop if depth == base else parent.end):
                if depth == base:
                    break
                depth, replay = depth - 1, 0
                continue
            if effort > budget + parent.grace:
                status = PAUSED
                break
        entry = entries[parent.at]
        support, score = int(entry.support), int(entry.score)
        required, optional = parent.required + 1, parent.optional
        beaten = score < query.floor or (score == query.floor and required > query.tie_length)
        short = required + optional + parent.end - parent.at - 1 < query.min_length
        if (beaten and not silent) or short or required > query.max_length:
            parent.at += 1
            continue

        listed, words = parent.level == LISTED, matrix.plan.shape[0].words
        path = parent.path + parent.required + parent.optional
        status = _shortage(work, parent, depth, path, words)
        if status != DONE:
            break
        if query.listing:
            item = data.items[entry.slot] if listed else matrix.items[entry.slot]
            _insert(work.paths[parent.path :], work.paths[path:], required + optional - 1, 2 * item)

        # The candidates: earlier siblings at parent.end:first, and later ones at first:end.
        first = end = parent.end
        seen, began = 0, effort
        rows = data.occurrences[entry.start :] if depth == 0 else work.lists[parent.lists + entry.start :]
        bitmap = work.stack[(parent.level + 1) * words :]
        needed = query.kind != ALL or (parent.at + 1 < parent.end and required < query.max_length)
        needed &= silent or query.kind != ALL or score > query.floor or required < query.tie_length
        if listed and needed:
            above = entry.slot if query.kind == ALL else -1
            end, sighted, seen = deliver(work, data, parent, rows, support, above, query.min_score)
            first = first if query.kind == ALL else _drop_own(entries, first, end, entry.slot)
            effort += 2 * sighted + 4 * seen + 8 * support
        elif not listed and (needed or shift is not None):
            conjoin(bitmap, work.stack[parent.level * words :], matrix.bits[entry.slot * words :], words)
            if query.full and not silent:
                effort += support
                if not has_run(matrix.plan, bitmap, support, score, max(query.min_score, query.floor)):
                    parent.at += 1
                    continue
            if query.kind == CLOSED and words > _LONG_BITMAP:
                first = end = carry_over(work, bitmap, support, parent.begin, parent.at, end)
                effort += (parent.at - parent.begin) * (words // 16 + 8)
            elif query.kind != ALL:
                # A twin of this item would stand just before it, and makes the rest needless.
                near = max(parent.begin, parent.at - 2)
                first = end = intersect(work, bitmap, near, parent.at, end, query.min_score)
                if not _covered(entries, parent.end, first, support):
                    first = end = intersect(work, bitmap, parent.begin, near, end, query.min_score)
                    effort += (parent.at - parent.begin) * (words // 4 + 8)
            if needed and not _covered(entries, parent.end, first, support):
                end = intersect(work, bitmap, parent.at + 1, parent.end, end, query.min_score)
                effort += (parent.end - parent.at) * (words // 4 + 8)
        effort += 30
        if _covered(entries, parent.end, first, support):
            parent.at += 1
            continue

        # Score the candidates, and take the perfect extensions into the itemset.
        node = frames[depth + 1]
        node.begin = node.first = kept = parent.end
        for index in range(parent.end, end):
            slot, count = entries[index].slot, entries[index].support
            if count == support:
                if index >= first:
                    if query.listing:
                        code = 2 * (data.items[slot] if listed else matrix.items[slot]) + (query.kind == ALL)
                        _add(work.paths[path:], required + optional, code)
                    optional += query.kind == ALL
                    required += query.kind != ALL
                continue
            found = int(entries[index].score) if listed else count - 1
            breaks = matrix.plan.shape[0].breaks
            if not listed and breaks and (index >= first or query.kind != CLOSED):
                # Losing an occurrence costs at most two periodic gaps. Often that is answer enough.
                found = max(found - breaks, score - 2 * (support - count))
                if found < query.min_score or (exact and index >= first):
                    found = period_support(matrix.plan, bitmap, matrix.bits[slot * words :])
                    effort += words
            entries[kept].slot, entries[kept].support, entries[kept].score = slot, count, found
            kept += found >= query.min_score
            node.first = kept if index < first else node.first
        node.end = kept
        children = node.end - node.first
        reported = query.kind != MAXIMAL or node.end == node.begin

        if query.kind == MAXIMAL and children > 1 and not listed:
            joint, joint_score = _look_ahead(work, node, bitmap, words, query.min_score)
            effort += children * (words // 4 + 8)
            if joint:  # the only itemset below that can be maximal
                for index in range(node.first, node.end if query.listing else 0):
                    code = 2 * matrix.items[entries[index].slot]
                    _add(work.paths[path:], required + index - node.first, code)
                support, score, reported = joint, joint_score, joint != _COVERED
                required, children = required + children, 0

        if required >= query.max_length or required + optional + children < query.min_length:
            children = 0
        if children:
            node.level, node.path, node.required, node.optional = parent.level + 1, path, required, optional
            node.lists = parent.lists_end
            if listed:
                status = lay_out(work, data, node, rows, support, seen)
                if status != DONE:
                    break
            if node.level != LISTED:  # rarest first, so that long tails meet short bitmaps
                sort_entries(entries, node.first, node.end, 1 << 32)

        if reported and not silent and compiled_wanted(query, support, score):
            marks = 1
            if shift is not None:
                scanned = rows if listed else matrix.rows
                marks = find_milestones(spans(shift), work.marks, bitmap, words, listed, scanned, support, children > 0)
                marks, children = max(marks, 0), children if marks >= 0 else 0
                effort += 4 * (support if listed else words)
            if not _report(work, query, shift is not None, marks, support, score, required, optional, path):
                status = OUTPUT
                break
        parent.at += 1
        if children:
            depth += 1
            node.at, node.grace = node.first, parent.grace + 5 * (effort - began)
            if silent:
                node.at += cursor[depth] - (depth < replay)
    progress.depth, progress.effort = -1 if depth < replay else depth, effort
    return status


@helper
def _shortage(work: Any, parent: Any, depth: int, path: int, words: int) -> int:
    width = parent.end - parent.begin
    if depth + 1 >= len(work.frames):
        return FRAMES
    if parent.end + width + 2 > len(work.entries):
        return ENTRIES
    if path + parent.required + parent.optional + width + 1 > len(work.paths):
        return PATHS
    return STACK if (parent.level + 4) * words > len(work.stack) else DONE


@helper
def _insert(source: Any, target: Any, length: int, code: int) -> None:
    """Copy rising codes with one more among them, without branching."""
    place = length
    for index in range(length - 1, -1, -1):
        other = source[index]
        target[index + (other > code)] = other
        place -= other > code
    target[place] = code


@helper
def _add(codes: Any, length: int, code: int) -> None:
    """Insert among rising codes in place. Long runs of additions mostly rise too."""
    while length and codes[length - 1] > code:
        codes[length] = codes[length - 1]
        length -= 1
    codes[length] = code


@helper
def _drop_own(entries: Any, start: int, end: int, rank: int) -> int:
    """Find where the ranks after `rank` begin, and void the entry of `rank` itself."""
    while start < end and entries[start].slot <= rank:
        if entries[start].slot == rank:
            entries[start].support, entries[start].score = 0, -1
        start += 1
    return start


@helper
def _covered(entries: Any, start: int, stop: int, support: int) -> bool:
    covered = False
    for index in range(start, stop):
        covered |= entries[index].support == support
    return covered


@helper
def _look_ahead(work: Any, node: Any, bitmap: Any, words: int, min_score: int) -> tuple[int, int]:
    """Measure a node joined with all its children.

    The support is 0 if that itemset fails, and _COVERED if an earlier sibling extends it.
    """
    matrix, joint = work.matrix, bitmap[words:]
    support = score = 0
    for index in range(node.first, node.end):
        row = matrix.bits[work.entries[index].slot * words :]
        support = conjoin(joint, bitmap if index == node.first else joint, row, words)
        if support <= min_score:
            return 0, 0
    for index in range(node.first, node.begin - 1, -1):  # itself, then with each earlier sibling
        row = matrix.bits[work.entries[index].slot * words :]
        found = conjoin(joint[words:], joint, row, words) - 1
        if found >= min_score and matrix.plan.shape[0].breaks:
            found = period_support(matrix.plan, joint, row)
        if index == node.first:
            score = found
            if found < min_score:
                return 0, 0
        elif found >= min_score:
            return _COVERED, 0
    return support, score


@helper
def _report(
    work: Any, query: Any, marked: bool, marks: int, support: int, score: int, required: int, optional: int, path: int
) -> bool:
    """Write a group once for each mark, or only tally it. False if there is no room."""
    progress = work.progress[0]
    if not query.listing and optional <= TALLIED:
        progress.tally += marks * count_rows(required, optional, query.min_length, query.max_length)
        return True
    if required > query.max_length or required + optional < query.min_length:
        return True
    length = required + optional if query.listing else 0
    if progress.heads + marks > len(work.heads) or progress.codes + marks * length > len(work.codes):
        return False
    for mark in range(marks):
        head, codes = work.heads[progress.heads], work.codes[progress.codes :]
        head.support, head.required, head.optional = support, required, optional
        head.score = work.marks[2 * mark] if marked else score
        head.mark = work.marks[2 * mark + 1] if marked else 0
        copy_short(work.paths[path:], codes, length)
        progress.heads += 1
        progress.codes += length
    return True
