"""Columns of names as items: events, lists of them, and records."""

import ast
import contextlib
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.assembly import ItemLists
from gpumine.readers.columns.table import Table, encode

_LIST = r"(?s)^(\[.*\]|\{.*\}|(frozen)?set\(.*\)|\(['\"].*\))$"
_MEMBER = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s](?:[^,]*[^,\s])?""")


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def item_cells(table: Table, columns: list[str], split: bool = False) -> ItemLists:
    """Take a column of single items or of lists. With `split`, any text is a list, as in PAMI's frames."""
    name, *others = columns
    if others:
        return ItemLists(range(len(table) + 1), *table.joined_labels(columns))
    if any(is_list(sheet.types.get(name, pa.null())) for sheet in table.sheets):
        return _list_cells(table.column(name), table)
    codes, names = table.labels(name)
    if _spell_lists(names):
        lists = pa.array([_members(text) for text in names.to_pylist()], pa.list_(pa.string()))
    elif split:
        mark = next((mark for mark in "\t;," if pc.any(pc.match_substring(names, mark)).as_py()), " ")
        lists = pc.split_pattern(names, mark)
    else:
        return ItemLists(range(len(table) + 1), codes, names)
    return _list_cells(lists.take(pa.array(codes, mask=codes < 0)), table)


def _list_cells(lists: pa.Array | pa.ChunkedArray, table: Table) -> ItemLists:
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    return ItemLists(np.concatenate([[0], np.cumsum(lengths)]), *encode(pc.list_flatten(lists), table.options))


def _spell_lists(names: pa.Array) -> bool:
    """Whether cells are lists that Python, JSON or PostgreSQL wrote as text, and not labels such as `[INFO]`."""
    if not len(names) or not re.match(_LIST, names[0].as_py()):
        return False
    listing = pc.match_substring_regex(names, r"""[,'"]|^.\d*.$""")
    return bool(pc.all(pc.match_substring_regex(names, _LIST)).as_py() and pc.any(listing).as_py())


def _members(text: str) -> list[str]:
    inner = re.sub(r"^(?:frozen)?set\((.*)\)$", r"\1", text)[1:-1]
    return [_unquoted(member) for member in _MEMBER.findall(inner) if member not in ("nan", "None", "null", "NULL")]


def _unquoted(member: str) -> str:
    with contextlib.suppress(ValueError, SyntaxError):
        return str(json.loads(member) if member[0] == '"' else ast.literal_eval(member) if member[0] == "'" else member)
    return member


def record_cells(table: Table, columns: list[str]) -> ItemLists:
    codes, names, first = np.empty((len(columns), len(table)), np.int32), [], 0
    for index, column in enumerate(columns):
        found, values = table.labels(column)
        codes[index] = np.where(found < 0, -1, found + first)
        names.append(pc.binary_join_element_wise(column, values, "="))
        first += len(values)
    return ItemLists(range(0, codes.size + 1, len(codes)), codes.T.ravel(), pa.concat_arrays(names))
