"""The names of items: text, with one spelling for names that look the same."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.errors import InputError
from gpumine.keywords import several
from gpumine.messages import listed

_LOOKALIKES = str.maketrans("\xa0\u2007\u202f", "   ", "\u200b\ufeff")  # no-break and zero-width spaces


def item_names(items: object) -> list[str]:
    """Name one item, or each of several."""
    return [item_name(item) for item in several(items)]


def item_name(item: object) -> str:
    # A whole float is usually an integer that NaN padding has turned into one.
    return str(int(item)) if isinstance(item, float | np.floating) and item.is_integer() else canonical(str(item))


def canonical(name: str) -> str:
    """Give names that look the same one spelling: composed accents, and plain spaces."""
    if name.isascii():
        return name
    if re.search("[\ud800-\udfff]", name):
        raise InputError(f"the name {name!a} isn't text: it has half a surrogate pair, or a byte that wasn't decoded")
    return unicodedata.normalize("NFC", name.translate(_LOOKALIKES)).strip(" ")


def canonical_names(names: pa.Array) -> pa.Array:
    plain = pc.string_is_ascii(names).fill_null(True)
    if plain.false_count == 0:
        return names
    others = pc.invert(plain)
    return pc.replace_with_mask(names, others, pa.array(map(canonical, names.filter(others).to_pylist()), names.type))


def case_note(names: pa.Array) -> list[str]:
    """Name the items that differ only in letter case, which stay apart."""
    lower = pc.utf8_lower(names)
    if lower.equals(names):
        return []
    codes = np.asarray(lower.dictionary_encode().indices)
    alike = sorted(names.filter(np.bincount(codes)[codes] > 1).to_pylist(), key=str.lower)
    return [f"these differ only in letter case, and are separate items: {listed(alike, 10)}"] if alike else []


def is_missing(item: object) -> bool:
    return item is None or (not isinstance(item, str) and str(item) in ("nan", "NaN", "NaT", "<NA>")) or item == ""
