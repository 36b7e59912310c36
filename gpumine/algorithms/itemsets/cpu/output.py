"""Spelling a node's itemset in codes, and writing it out."""

import numpy as np

from gpumine.algorithms.itemsets.cpu.workspace import Frame, Workspace
from gpumine.algorithms.itemsets.groups import count_rows
from gpumine.algorithms.itemsets.query import TALLIED, Query
from gpumine.native.jit import helper
from gpumine.native.simd import copy_short


@helper
def insert_code(source: np.ndarray, target: np.ndarray, length: int, code: int) -> None:
    """Copy rising codes with one more among them, without branching."""
    place = length
    for index in range(length - 1, -1, -1):
        other = source[index]
        target[index + (other > code)] = other
        place -= other > code
    target[place] = code


@helper
def add_code(codes: np.ndarray, length: int, code: int) -> None:
    """Insert among rising codes in place. Long runs of additions mostly rise too."""
    while length and codes[length - 1] > code:
        codes[length] = codes[length - 1]
        length -= 1
    codes[length] = code


@helper
def report(
    work: Workspace, query: Query, node: Frame, support: int, ps: int, with_milestones: bool, copies: int
) -> bool:
    """Write a node's group once for each milestone, or only tally it. False if there is no room."""
    progress, required, optional = work.progress[0], node.required, node.optional
    if not query.listing and optional <= TALLIED:
        progress.tally += copies * count_rows(required, optional, query.min_length, query.max_length)
        return True
    if required > query.max_length or required + optional < query.min_length:
        return True
    length = required + optional if query.listing else 0
    if progress.heads + copies > len(work.heads) or progress.codes + copies * length > len(work.codes):
        return False
    for milestone in range(copies):
        head = work.heads[progress.heads]
        head.support, head.required, head.optional = support, required, optional
        head.measure = work.milestones[2 * milestone] if with_milestones else ps
        head.detail = work.milestones[2 * milestone + 1] if with_milestones else 0
        copy_short(work.paths[node.path :], work.codes[progress.codes :], length)
        progress.heads += 1
        progress.codes += length
    return True
