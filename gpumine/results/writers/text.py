"""Record batches as CSV, JSON Lines or PAMI's text, without a Python object for any row."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.errors import OptionError
from gpumine.messages import printable
from gpumine.native.jit import kernel, spans
from gpumine.native.memory import empty
from gpumine.native.simd import copy_short

_FORMULA_STARTS = tuple("=+-@\t\r'")  # a spreadsheet shows such a cell as text only after an apostrophe


def _json(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _json_in_csv(name: str) -> str:
    return _json(name).replace('"', '""')


def _plain_in_csv(name: str) -> str:
    name = "'" + name if name.startswith(_FORMULA_STARTS) else name  # item names never get here
    return '"' + name.replace('"', '""') + '"' if set(name) & set('",\r\n') else name


def _pami(name: str) -> str:
    if set(name) & set("\t\r\n"):
        raise OptionError(f"the item {name!r} has a tab or a line break, which --format pami can't hold")
    return name


class Renderer:
    """Turns batches into lines. It spells each name once, however many batches share the names."""

    def __init__(self, format: str, terminal: bool = False) -> None:
        self._format, self._terminal = format, terminal
        self._spelt: dict[Callable[[str], str], tuple[pa.Array, pa.Array]] = {}

    def header(self, schema: pa.Schema) -> bytes:
        return (",".join(schema.names) + "\n").encode() if self._format == "csv" else b""

    def lines(self, batch: pa.RecordBatch) -> pa.Buffer:
        parts: list[Any] = []
        if self._format == "pami":
            parts = [self._list(batch["items"], _pami, "\t"), *_pami_measures(batch), "\n"]
        elif self._format == "baskets":
            parts = [batch["time"].cast(pa.string()), "\t", self._list(batch["items"], _pami, "\t"), "\n"]
        elif self._format == "jsonl":
            parts = [*self._object(batch, _json), "\n"]
        else:
            for column in batch.columns:
                if pa.types.is_list(column.type):
                    parts += ['"', *self._value(column, _json_in_csv), '",']
                elif pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
                    parts += [self._names(column, _plain_in_csv), ","]
                else:
                    parts += [column.cast(pa.string()), ","]
            parts[-1] = parts[-1][:-1] + "\n"
        text = _concatenate(parts, "" if self._format == "csv" else "null")
        return text.buffers()[2][: _offsets(text)[-1]] if len(text) else pa.py_buffer(b"")

    def _value(self, column: pa.Array, spell: Callable[[str], str]) -> list[object]:
        """Give the pieces of a column's JSON: literal strings, and arrays of text."""
        kind = column.type
        if pa.types.is_list(kind):
            return ["[", self._list(column, spell, ","), "]"]
        if pa.types.is_struct(kind):
            return self._object(pa.RecordBatch.from_struct_array(column), spell)
        if pa.types.is_dictionary(kind) or pa.types.is_string(kind):
            return [self._names(column, spell)]
        quote = spell("")[: len(spell("")) // 2] if pa.types.is_temporal(kind) else ""
        return [quote, column.cast(pa.string()), quote]

    def _object(self, batch: pa.RecordBatch, spell: Callable[[str], str]) -> list[object]:
        parts: list[object] = []
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            parts += ["," if parts else "{", spell(name) + ":", *self._value(column, spell)]
        return [*parts, "}"]

    def _dictionary(self, column: pa.Array, spell: Callable[[str], str]) -> tuple[pa.Array, pa.Array]:
        coded = pc.dictionary_encode(column)
        known, spelt = self._spelt.get(spell, (None, None))
        if known is None or not known.equals(coded.dictionary):
            names = map(spell, coded.dictionary.to_pylist())
            spelt = pa.array(map(printable, names) if self._terminal else names, pa.string())
            if len(spelt) > 3:  # more than the few words of a label column
                self._spelt[spell] = coded.dictionary, spelt
        return spelt, coded.indices

    def _names(self, column: pa.Array, spell: Callable[[str], str]) -> pa.Array:
        return pc.take(*self._dictionary(column, spell))

    def _list(self, column: pa.Array, spell: Callable[[str], str], separator: str) -> pa.Array:
        values = column.flatten()
        if pa.types.is_dictionary(values.type):
            return join_lists(column, *self._dictionary(values, spell), separator)
        return join_lists(column, _concatenate(self._value(values, spell), "null"), np.arange(len(values)), separator)


def _pami_measures(batch: pa.RecordBatch) -> list[object]:
    """PAMI follows a pattern with its period-support alone, or else its support and other measures."""
    columns = [batch["period_support"]] if "period_support" in batch.schema.names else batch.columns[1:]
    numbers = (pc.list_value_length(column) if pa.types.is_list(column.type) else column for column in columns)
    return [part for column in numbers for part in (":", column.cast(pa.string()))]


def _concatenate(parts: list[object], null: str) -> pa.Array:
    merged: list[object] = []
    for part in parts:
        if isinstance(part, str) and merged and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return pc.binary_join_element_wise(*merged, "", null_handling="replace", null_replacement=null)


def _offsets(text: pa.Array) -> np.ndarray:
    return np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1]


def join_lists(lists: pa.Array, words: pa.Array, codes: np.ndarray, separator: str) -> pa.Array:
    """Give for each list its `words[codes]`, joined."""
    words = pc.binary_join_element_wise(words, "", separator)
    starts, codes = _offsets(words).copy(), np.require(codes, np.int32, ["C", "W"])
    letters = np.zeros(starts[-1] + 64, np.uint8)
    letters[: starts[-1]] = np.frombuffer(words.buffers()[2] or b"", np.uint8)[: starts[-1]]
    bounds, ends = _offsets(lists) - _offsets(lists)[0], np.zeros(len(lists) + 1, np.int64)
    out = empty(_joined_size(starts, codes) + 64, np.uint8)
    _join((bounds, codes, starts, letters, ends, out))
    return pa.LargeStringArray.from_buffers(len(lists), pa.py_buffer(ends), pa.py_buffer(out)).cast(pa.string())


@kernel
def _joined_size(starts: np.ndarray, codes: np.ndarray) -> int:
    size = 0
    for code in codes:
        size += starts[np.uint32(code) + 1] - starts[np.uint32(code)]
    return size


@kernel
def _join(arrays: tuple[np.ndarray, ...]) -> None:
    bounds, codes, starts, letters, ends, out = spans(arrays)
    used = 0
    for row in range(len(bounds) - 1):
        for at in range(bounds[row], bounds[row + 1]):
            start, stop = starts[codes[at]], starts[codes[at] + 1]
            copy_short(letters[start:], out[used:], stop - start)
            used += stop - start
        used -= bounds[row] < bounds[row + 1]  # the last separator
        ends[row + 1] = used
