"""Spelling a node's itemset in codes, and writing it out."""

from typing import Any

from gpumine.algorithms.itemsets.groups import count_rows
from gpumine.algorithms.itemsets.query import TALLIED
from gpumine.native.jit import helper
from gpumine.native.simd import copy_short


@helper
def insert_code(source: Any, target: Any, length: int, code: int) -> None:
    """Copy rising codes with one more among them, without branching."""
    place = length
    for index in range(length - 1, -1, -1):
        other = source[index]
        target[index + (other > code)] = other
        place -= other > code
    target[place] = code


@helper
def add_code(codes: Any, length: int, code: int) -> None:
    """Insert among rising codes in place. Long runs of additions mostly rise too."""
    while length and codes[length - 1] > code:
        codes[length] = codes[length - 1]
        length -= 1
    codes[length] = code


@helper
def report(work: Any, query: Any, node: Any, support: int, score: int, marked: bool, marks: int) -> bool:
    """Write a node's group once for each mark, or only tally it. False if there is no room."""
    progress, required, optional = work.progress[0], node.required, node.optional
    if not query.listing and optional <= TALLIED:
        progress.tally += marks * count_rows(required, optional, query.min_length, query.max_length)
        return True
    if required > query.max_length or required + optional < query.min_length:
        return True
    length = required + optional if query.listing else 0
    if progress.heads + marks > len(work.heads) or progress.codes + marks * length > len(work.codes):
        return False
    for mark in range(marks):
        head = work.heads[progress.heads]
        head.support, head.required, head.optional = support, required, optional
        head.score = work.marks[2 * mark] if marked else score
        head.mark = work.marks[2 * mark + 1] if marked else 0
        copy_short(work.paths[node.path :], work.codes[progress.codes :], length)
        progress.heads += 1
        progress.codes += length
    return True
