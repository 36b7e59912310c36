"""What to tell someone who hasn't said what a table's items are."""

import re
import shlex

from gpumine.data.timestamps.ticks import NUMBER
from gpumine.errors import UnnamedLayout
from gpumine.messages import listed
from gpumine.readers.columns.clocks import clock_candidates
from gpumine.readers.columns.table import Source


def unnamed_layout(source: Source) -> UnnamedLayout:
    clock = next(iter(clock_candidates(source)), ["row"])
    others = [(name, cell) for name, cell in source.first_cells() if name and name not in clock]
    words = [name for name, cell in others if cell and not re.fullmatch(NUMBER, cell.replace(",", "."))]
    layout = f"--item {shlex.quote(words[-1])}" if 2 * len(words) >= len(others) > 0 else "--above p90"
    error = UnnamedLayout(
        f"{source.label} is a table with the columns {listed([name for name in source.names if name])}. Say what its "
        "items are: --item COLUMN for one a row; --above X, --below X or --bins N for readings; or --records for "
        "every cell. If it is a basket file, give --header with the line to skip, or --header none."
    )
    error.clock, error.layout = f"--time {shlex.quote(','.join(clock))}", layout
    return error
