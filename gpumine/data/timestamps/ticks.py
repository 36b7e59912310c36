"""Arrow's numbers, ISO text and timestamps as exact ticks."""

import contextlib
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.data.clock import UNITS, Clock, Stamps
from gpumine.data.timestamps.dates import Refusal
from gpumine.errors import AmbiguousInput, LimitError
from gpumine.native.memory import empty

type Column = pa.Array | pa.ChunkedArray

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
OFFSET = r"(?:Z|[+-]\d\d(?::?\d\d)?)$"

_DATE_PAIRS = ((18, 20), (0, 99), (1, 12), (1, 31), (0, 23), (0, 59), (0, 59))  # century, year, month and so on


def integers(column: Column) -> np.ndarray:
    """Copy a column into an array of our own."""
    column = column.cast(pa.int64())
    chunks = getattr(column, "chunks", None) or [column]
    return np.concatenate([chunk.to_numpy() for chunk in chunks], out=empty(len(column), np.int64))


def number_stamps(text: Column, refuse: Refusal) -> Stamps:
    with contextlib.suppress(pa.ArrowInvalid):
        return Stamps(integers(text))
    text = pc.utf8_trim_whitespace(text)
    if (row := pc.index(pc.match_substring_regex(text, f"^{NUMBER}$"), False).as_py()) >= 0:
        raise refuse(row, "isn't a number like the others")
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    for digits in range(19):
        with contextlib.suppress(pa.ArrowInvalid):
            exact = text.cast(pa.decimal128(38, digits))
            return Stamps(integers(exact.view(pa.decimal128(38))), Clock(digits=digits))
    raise LimitError(
        "the timestamps need more than 18 digits between them, which is more than 64 bits hold; round them"
    )


def digits_as_dates(stamps: Stamps, refuse: Refusal) -> str | None:
    """Give the format of whole numbers that are all dates, such as 20240130 or 202401301500."""
    ticks, digits = stamps.ticks, len(str(stamps.ticks[0]))
    if stamps.clock.digits or digits not in (6, 8, 10, 12, 14) or ticks.min() < 0:
        return None
    by_chance = digits in (6, 10) and not np.ptp(ticks // 100)  # a counter or a Unix time fits for a few steps
    if not by_chance and all(_pairs_within(some, _DATE_PAIRS[: digits // 2]) for some in (ticks[:64], ticks)):
        return "%Y%m%d%H%M%S"[: digits - 2]
    if digits == 6 and _pairs_within(ticks, _DATE_PAIRS[1:4]) and np.ptp(ticks // 100) and len(ticks) > 2:
        raise refuse(0, "could be a date or a number; give --date-format %y%m%d, or --date-format none", AmbiguousInput)
    return None


def _pairs_within(numbers: np.ndarray, ranges: tuple[tuple[int, int], ...]) -> bool:
    for low, high in reversed(ranges):
        numbers, pairs = np.divmod(numbers, 100)
        if pairs.min() < low or pairs.max() > high:
            return False
    return not numbers.any()


def iso_stamps(text: Column) -> Stamps:
    """Parse ISO 8601, keeping the wall clock of times that have a UTC offset."""
    first = text[0].as_py()
    offset = re.search(r"[ T].*?(" + OFFSET + ")", first)
    for unit in UNITS.values():
        with contextlib.suppress(pa.ArrowInvalid):
            kind = pa.timestamp(unit, "UTC" if offset else None)
            text[:64].cast(kind)  # a failing cast is slow to say so
            times = text.cast(kind)
            break
    else:
        raise pa.ArrowInvalid
    if not offset:
        return dated_stamps(times)
    if pc.all(pc.ends_with(text, "Z")).as_py():
        return dated_stamps(times, times, "UTC")
    usual = pc.all(pc.is_in(pc.binary_slice(text.cast(pa.binary()), -3, -2), pa.array([b":"]))).as_py()
    usual = usual and not pc.any(pc.ends_with(text, "Z")).as_py()
    local = pc.utf8_slice_codeunits(text, 0, -6) if usual else pc.replace_substring_regex(text, OFFSET, "")
    stamps = dated_stamps(times, local.cast(pa.timestamp(unit)), "")
    offsets = (stamps.local - stamps.ticks) // stamps.clock.per_unit
    if np.ptp(offsets):
        return stamps
    hours, minutes = divmod(abs(int(offsets[0])) // 60, 60)
    return replace(stamps, clock=replace(stamps.clock, zone=f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"))


def dated_stamps(times: Column, local: Column | None = None, zone: str | None = None) -> Stamps:
    """Take Arrow timestamps in the coarsest unit that loses nothing."""
    ticks, finest = integers(times), next(d for d, unit in UNITS.items() if unit == times.type.unit)
    digits = next(digits for digits in UNITS if digits == finest or _all_multiples(ticks, 10 ** (finest - digits)))
    shifted = None if local is None else integers(local)
    for each in (ticks, shifted):
        if digits < finest and each is not None:
            each //= 10 ** (finest - digits)
    return Stamps(ticks, Clock(True, digits, zone), shifted)


def _all_multiples(ticks: np.ndarray, unit: int) -> bool:
    blocks = (ticks[at : at + (1 << 15)] for at in range(0, len(ticks), 1 << 15))
    return all(np.array_equal(block // unit * unit, block) for block in blocks)  # `%` is far slower
