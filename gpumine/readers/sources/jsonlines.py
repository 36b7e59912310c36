"""JSON Lines: an object for each row, whose keys are the columns."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from gpumine.errors import InputError, Line
from gpumine.readers.columns.table import on_line
from gpumine.readers.sources.frames import ARROW_FAULTS, Frame
from gpumine.readers.text.lines import Block, cut_before


def json_frames(block: Block) -> Iterator[Frame]:
    """Give a block's rows. A faulty line is refused after those before it."""
    if not re.search(rb"\S", block.data):
        return
    try:
        data = _read(block.data)
    except ARROW_FAULTS:
        data = None
    if data is None or any(map(_may_be_rounded, data.columns)):
        yield from _line_by_line(block)
    elif len(data) == block.line_ends:
        yield Frame(block.label, data, where=partial(on_line, block.label, block.first_line))
    else:
        lines = [line for line, _ in _filled(block)]
        yield Frame(block.label, data, where=lambda row: on_line(block.label, lines[min(row, len(lines) - 1)], 0))


def _read(text: bytes) -> pa.Table:
    """Read times as text, since Arrow would drop their UTC offsets."""
    options = pyarrow.json.ReadOptions(block_size=1 << 22)
    data = pyarrow.json.read_json(pa.BufferReader(text), options)
    schema = pa.schema(map(_times_as_text, data.schema))
    if schema != data.schema:
        data = pyarrow.json.read_json(pa.BufferReader(text), options, pyarrow.json.ParseOptions(schema))
    return _flat(data)


def _times_as_text(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_times_as_text, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_times_as_text(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Arrow reads whole numbers as floats where one is too large, or stands beside a fraction."""
    values = pc.list_flatten(column) if pa.types.is_list(column.type) else column
    return pa.types.is_floating(values.type) and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53


def _flat(data: pa.Table) -> pa.Table:
    return _flat(data.flatten()) if any(map(pa.types.is_struct, data.schema.types)) else data


def _line_by_line(block: Block) -> Iterator[Frame]:
    """Find the line that Arrow refused. If none is faulty, numbers are read as text, which loses nothing."""
    rows = []
    for line, text in _filled(block):
        try:
            row = json.loads(text, parse_int=str, parse_float=str, parse_constant=_constant)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            if parts := cut_before(block, line):
                yield from json_frames(parts[0])
            raise InputError.of(Line(block.label, line), "this isn't a JSON object, as JSON Lines has on each line")
        rows.append((line, row))
    try:
        data = _flat(pa.Table.from_struct_array(pa.array([row for _, row in rows])))
    except ARROW_FAULTS as error:
        raise InputError(f"{block.label}: a key holds values of several kinds: {error}") from None
    lines = [line for line, _ in rows]
    yield Frame(block.label, data, where=lambda row: on_line(block.label, lines[row], 0))


def _constant(text: str) -> str | None:
    return None if text == "NaN" else text


def _filled(block: Block) -> Iterator[tuple[int, bytes]]:
    return ((line, text) for line, text in enumerate(io.BytesIO(block.data), block.first_line) if text.strip())
