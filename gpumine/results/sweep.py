"""The result of `sweep`."""

import contextlib

import pyarrow as pa

from gpumine.results.display.tables import Row
from gpumine.results.result import TableResult

MEASURES = {
    "repeat": int,
    "status": str,
    "rows": int,
    "patterns": int,
    "read_seconds": float,
    "mine_seconds": float,
    "compile_seconds": float,
    "peak_host_bytes": int,
    "peak_device_bytes": int,
    "ran_on": str,
    "message": str,
    "versions": str,
    "hardware": str,
    "run": str,
}


class Sweep(TableResult):
    """A row for each run: `miner`, `data`, the settings, and the MEASURES. `varied` names the grid's settings."""

    noun = "run"
    picture = "sweep"

    def __init__(self, runs: list[Row], varied: list[str]) -> None:
        settings = dict.fromkeys(key for run in runs for key in run if key not in MEASURES)
        kinds = dict.fromkeys(settings, int) | {"miner": str, "data": str} | MEASURES
        super().__init__(pa.table({key: _column([run.get(key) for run in runs], kind) for key, kind in kinds.items()}))
        self.varied = varied

    def readable(self, row: Row) -> Row:
        memory = row["peak_host_bytes"] and row["peak_host_bytes"] >> 20
        measures = {
            "patterns": row["patterns"],
            "read s": row["read_seconds"],
            "mine s": row["mine_seconds"],
            "host MiB": memory,
        }
        return {key: row[key] for key in (*self.varied, "status")} | measures


def _column(values: list[object], narrowest: type) -> pa.Array:
    """Give a column the narrowest type that holds it: integers, floats or text."""
    text = pa.array([None if value in (None, "") else str(value) for value in values], pa.string())
    for kind in {int: [pa.int64(), pa.float64()], float: [pa.float64()], str: []}[narrowest]:
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(kind)
    return text
