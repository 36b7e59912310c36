"""Plain sequences of symbols, such as "abcabc", which `periods` and `cycles` also take."""

import os
import re
from typing import Any

import numpy as np
import pyarrow as pa

from gpumine.data.assembly import ItemLists
from gpumine.data.clock import numbered
from gpumine.data.database import Database, assemble
from gpumine.data.names import item_name
from gpumine.errors import InputError
from gpumine.readers.sources.pairs import cells_of


def spells_symbols(source: Any) -> bool:
    """Tell a sequence of symbols, or of sets of them, from the input that `read` takes."""
    if isinstance(source, str):
        return not _is_path(source) and not os.path.isdir(source)
    if isinstance(source, np.ndarray) or hasattr(source, "iloc"):
        return bool(source.ndim == 1 and not (hasattr(source, "iloc") and source.index.dtype.kind == "M"))
    if not isinstance(source, list | tuple) or not source:
        return False
    first = source[0]
    if isinstance(first, list | tuple):  # a pair has its items second
        return len(first) != 2 or (isinstance(first, list) and not isinstance(first[1], list | tuple | set))
    return isinstance(first, set | frozenset | None) or (np.isscalar(first) and not all(map(_is_path, source)))


def _is_path(text: object) -> bool:
    """A string is a path if there is such a file, or if it looks like one."""
    if not isinstance(text, str):
        return isinstance(text, os.PathLike)
    return (
        text == "-"
        or os.path.isfile(text)
        or bool(re.search(r"[/\\]|^sample:|[\w*?\]]\.[a-z]\w{1,6}$", text[-300:], re.I))
    )


def read_symbols(symbols: Any) -> Database:
    """Take a step for each symbol or set of symbols. None and NaN are empty steps."""
    if not len(symbols):
        raise InputError("the sequence is empty")
    symbols = np.frombuffer(symbols.encode("utf-32-le", "surrogatepass"), "U1") if isinstance(symbols, str) else symbols
    if getattr(symbols, "dtype", np.dtype(object)).kind in "iuU" and isinstance(symbols, np.ndarray):
        letters = symbols.dtype == "U1"
        coded = pa.array(symbols.view(np.int32) if letters else symbols).dictionary_encode()
        names = pa.array([item_name(chr(each) if letters else each) or " " for each in coded.dictionary.to_pylist()])
        cells = ItemLists(np.arange(len(symbols) + 1), np.asarray(coded.indices), names)
    else:
        cells = cells_of([[each] if isinstance(each, str) else each for each in symbols], "step {}".format)
    return assemble(numbered(len(symbols)), cells)
