"""What to tell someone who hasn't said what a table's items are."""

import re
import shlex

from gpumine.errors import UnnamedLayout
from gpumine.readers.columns import clock_candidates
from gpumine.readers.table import Source
from gpumine.readers.ticks import NUMBER
from gpumine.wording import listed


def unnamed_layout(source: Source) -> UnnamedLayout:
    clock = clock_candidates(source)[:1] or ["row"]
    others = [(name, sample) for name, sample in source.samples() if name and name not in clock[0].split(",")]
    words = [name for name, sample in others if sample and not re.fullmatch(NUMBER, sample[0].replace(",", "."))]
    layout = f"--item {shlex.quote(words[-1])}" if 2 * len(words) >= len(others) > 0 else "--above p90"
    error = UnnamedLayout(
        f"{source.label} is a table with the columns {listed([name for name in source.names if name])}. Say what its "
        "items are: --item COLUMN for one a row; --above X, --below X or --bins N for readings; or --records for "
        "every cell. If it is a basket file, remove what stands above its first transaction."
    )
    error.clock, error.layout = f"--time {shlex.quote(clock[0])}", layout
    return error
