"""Geolife's .plt files, which are tracks."""

from gpumine.readers.text.lines import Block, from_line

PLT_OPTIONS = {"lat": "latitude", "lon": "longitude", "time": "date,time", "grid": 32}


def plt_as_text(block: Block) -> Block:
    """Put a header in place of a .plt file's six lines of preamble."""
    header = b"latitude,longitude,zero,altitude,days,date,time\n"
    return Block(block.label, header + from_line(block, 7).data, first_line=6)
