"""Splitting basket lines into numbered words in one pass.

Arrow can split and dictionary-encode too, but at several times the cost of mining the result.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.native.jit import helper, kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import load_word, shift_right, trailing_zeros

_TAB, _NEWLINE, _SPACE, _QUOTE, _BAR = b'\t\n "|'
_ONES, _HIGHS = 0x0101010101010101, 0x8080808080808080 - 2**64
_MIX = 0x9E3779B97F4A7C15 - 2**64
STAMP_LAST = -1  # for `stamp_fields`: the timestamp follows a line's last `|`


class Tokens(NamedTuple):
    """The lines that aren't blank."""

    lines: np.ndarray  # counted from 0
    stamps: pa.Array
    cells: ItemLists


def tokenize(data: bytes, separator: str, stamp_fields: int) -> Tokens:
    """Split UTF-8 lines that end in \\n. The first `stamp_fields` of a line are its timestamp."""
    text = empty(len(data) + 9, np.uint8)
    text[:-9], text[-9:] = np.frombuffer(data, np.uint8), _NEWLINE  # room to read a word from any byte
    most_lines = int(np.count_nonzero(text == _NEWLINE))
    lines, offsets, stamp_ends = np.zeros((3, most_lines + 1), np.int64)
    codes = empty(len(data) // 2 + 1, np.int32)
    stamps = np.empty(len(data) * (stamp_fields != 0), np.uint8)
    names = np.empty(len(data), np.uint8)
    slots = 1 << 12
    while True:
        table, name_ends = np.full(2 * slots, -1, np.int64), np.zeros(slots // 2 + 1, np.int64)
        arrays = (text, lines, offsets, codes, stamps, stamp_ends, names, name_ends, table)
        rows, distinct = _tokenize(arrays, ord(separator), stamp_fields)
        if rows >= 0:
            break
        slots *= 32 if slots < 1 << 22 else 4
    cells = ItemLists(
        offsets[: rows + 1], codes[: offsets[rows]], _strings(names, name_ends[: distinct + 1], separator)
    )
    return Tokens(lines[:rows], _strings(stamps, stamp_ends[: rows + 1], separator), cells)


def _strings(data: np.ndarray, ends: np.ndarray, separator: str) -> pa.Array:
    data = data[: ends[-1]].copy()
    text = pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
    if separator != " " and (data == _QUOTE).any():
        inner = pc.replace_substring(pc.utf8_slice_codeunits(text, 1, -1), '""', '"')
        text = pc.if_else(pc.match_substring_regex(text, '^".*"$'), pc.utf8_trim_whitespace(inner), text)
    return text


@helper
def _find(text: np.ndarray, at: int, separator: int) -> int:
    """Find the next separator or newline, eight bytes at a time."""
    while True:
        word = load_word(text, at)
        a, b = word ^ (separator * _ONES), word ^ (_NEWLINE * _ONES)
        found = ((a - _ONES) & ~a | (b - _ONES) & ~b) & _HIGHS
        if found:
            return int(at + (trailing_zeros(found) >> 3))
        at += 8


@helper
def _field_end(text: np.ndarray, start: int, separator: int) -> int:
    if text[start] == _QUOTE and separator != _SPACE:
        at = start + 1
        while text[at] != _NEWLINE and (text[at] != _QUOTE or text[at + 1] == _QUOTE):
            at += 1 + (text[at] == _QUOTE)
        if text[at] == _QUOTE:
            return _find(text, at, separator)
    return _find(text, start, separator)


@helper
def _intern(
    text: np.ndarray,
    start: int,
    length: int,
    table: np.ndarray,
    names: np.ndarray,
    name_ends: np.ndarray,
    distinct: int,
) -> int:
    """Give a word's number, which is `distinct` if it is new. Words of up to 7 bytes are their own key."""
    key = 0
    for at in range(0, length, 8):
        word = load_word(text, start + at)
        key = (key ^ shift_right(key, 29)) * _MIX + (
            word if length - at >= 8 else word & ((1 << 8 * (length - at)) - 1)
        )
    key = key | 1 << 62 if length > 7 else key
    mask = len(table) // 2 - 1
    slot = shift_right((key ^ shift_right(key, 31)) * _MIX, 32) & mask
    while table[2 * slot + 1] >= 0:
        code = table[2 * slot + 1]
        same = table[2 * slot] == key
        if same and length > 7:
            same = name_ends[code + 1] - name_ends[code] == length
            for at in range(length if same else 0):
                same &= names[name_ends[code] + at] == text[start + at]
        if same:
            return int(code)
        slot = (slot + 1) & mask
    table[2 * slot], table[2 * slot + 1] = key, distinct
    for at in range(length):
        names[name_ends[distinct] + at] = text[start + at]
    name_ends[distinct + 1] = name_ends[distinct] + length
    return distinct


@kernel
def _tokenize(arrays: tuple[np.ndarray, ...], separator: int, stamp_fields: int) -> tuple[int, int]:
    """Give the number of rows and of distinct words; -1 rows if the table is too small."""
    text, lines, offsets, codes, stamps, stamp_ends, names, name_ends, table = spans(arrays)
    at = line = rows = used = distinct = 0
    while at < len(text) - 8:
        while text[at] == _SPACE:
            at += 1
        stamp_start = stamp_stop = at
        limit = len(text)
        if stamp_fields == STAMP_LAST:
            limit = stamp_start = stamp_stop = _find(text, at, _NEWLINE)
            for bar in range(at, stamp_stop):
                if text[bar] == _BAR:
                    limit, stamp_start = bar, bar + 1
        for field in range(stamp_fields):
            while field and (text[at] == _SPACE or text[at] == separator):
                at += 1
            at = stamp_stop = _field_end(text, at, separator)
        while text[at] != _NEWLINE and at < limit:
            if text[at] == separator or text[at] == _SPACE or text[at] == _TAB:
                at += 1
                continue
            start = at
            at = stop = min(_field_end(text, at, separator), limit)
            while text[stop - 1] == _SPACE or text[stop - 1] == _TAB:
                stop -= 1
            if distinct + 1 >= len(name_ends):
                return -1, 0
            codes[used] = code = _intern(text, start, stop - start, table, names, name_ends, distinct)
            used += 1
            distinct += code == distinct
        at = max(at, stamp_stop) + 1
        while stamp_stop > stamp_start and text[stamp_stop - 1] <= _SPACE:
            stamp_stop -= 1
        if used > offsets[rows] or stamp_stop > stamp_start:
            for index in range(stamp_stop - stamp_start):
                stamps[stamp_ends[rows] + index] = text[stamp_start + index]
            lines[rows], offsets[rows + 1] = line, used
            stamp_ends[rows + 1] = stamp_ends[rows] + stamp_stop - stamp_start
            rows += 1
        line += 1
    return rows, distinct
