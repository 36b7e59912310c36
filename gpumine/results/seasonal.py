"""The result of `seasonal`."""

from itertools import combinations, groupby

import numpy as np
import pyarrow as pa

from gpumine.algorithms.rows.answers import Answer
from gpumine.algorithms.rows.table import Rows
from gpumine.data.calendars import Cycle
from gpumine.data.clock import Stamps
from gpumine.messages import listed
from gpumine.results.arrays import name_lists
from gpumine.results.display.tables import Row
from gpumine.results.patterns import Patterns

RELATIONS = ["follows", "contains", "overlaps"]


class SeasonalPatterns(Patterns):
    """Rows of `events`, `relations`, `support`, `seasons` and, with dates, `when`.

    `levels` has the lowest and highest reading of each event that came from `bins`.
    """

    picture = "seasonal"
    ways_out = "--count, a lower --max-length, or a higher --min-density or --min-seasons"

    def __init__(
        self,
        names: pa.Array,
        levels: dict[str, tuple[float, float]],
        first: int,
        starts: Stamps,
        ends: Stamps,
        cycle: Cycle | None,
        answer: Answer,
        threads: int,
    ) -> None:
        self._names, self.levels, self._first, self.starts, self.ends = names, levels, first, starts, ends
        self._cycle = cycle
        super().__init__(answer, threads)

    def _batch(self, rows: Rows) -> pa.RecordBatch:
        def stretch(starts: np.ndarray, lengths: np.ndarray, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
            bounds = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
            return bounds, np.repeat(starts - step * bounds[:-1], lengths) + step * np.arange(bounds[-1])

        events, relations = rows.detail, rows.detail * (rows.detail - 1) // 2
        event_bounds, event_places = stretch(rows.offsets[:-1], events)
        relation_bounds, relation_places = stretch(rows.offsets[:-1] + events, relations)
        season_bounds, places = stretch(rows.offsets[1:] - 3 * rows.measure, rows.measure, 3)
        first, last, granules = (rows.items[places + field].astype(np.int64) for field in range(3))
        fields = {"first": first + self._first, "last": last + self._first, "granules": granules}
        fields |= {"start": self.starts.to_arrow(first), "end": self.ends.to_arrow(last)}
        seasons = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        columns = {
            "events": name_lists(event_bounds, rows.items[event_places], self._names),
            "relations": name_lists(relation_bounds, rows.items[relation_places], pa.array(RELATIONS)),
            "support": rows.support,
            "seasons": pa.ListArray.from_arrays(season_bounds, seasons),
        }
        if self._cycle:
            distinct, codes = np.unique(phases_of(rows)[0], return_inverse=True)
            columns["when"] = pa.array(map(self._cycle.spell, distinct.tolist()), pa.string()).take(codes)
        return pa.record_batch(columns)

    def extents(self, row: Row) -> list[tuple[int, int]]:
        """Give the wall-clock ticks at which each of a row's seasons starts and ends."""
        return [
            (self.starts.local[s["first"] - self._first], self.ends.local[s["last"] - self._first])
            for s in row["seasons"]
        ]

    def readable(self, row: Row) -> Row:
        when = row.get("when") or listed([f"{season['first']}–{season['last']}" for season in row["seasons"]], 4)
        return {"pattern": sentence(row), "seasons": len(row["seasons"]), "when": when, "support": row["support"]}


def phases_of(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Give the bits of each pattern's usual phases, and how confined to them it is."""
    places = rows.offsets[1:] - 3 * rows.measure - 2
    return rows.items[places], rows.items[places + 1]


def sentence(row: Row) -> str:
    """Spell a pattern, as in "humidity=high overlaps temp=low, followed by flu=high"."""
    events = row["events"]
    relation = dict(zip(combinations(range(len(events)), 2), row["relations"], strict=True))
    # A phase ends where everything so far is followed by everything to come.
    cuts = [at for at in range(1, len(events)) if all(r == "follows" for (a, b), r in relation.items() if a < at <= b)]
    phases = []
    for start, stop in zip([0, *cuts], [*cuts, len(events)], strict=True):
        clauses = []
        for a in range(start, stop - 1):
            for verb, others in groupby(range(a + 1, stop), lambda b, a=a: relation[a, b]):  # type: ignore[misc]
                verb = "is followed by" if verb == "follows" else verb
                clauses.append(f"{events[a]} {verb} {' and '.join(events[b] for b in others)}")
        phases.append("; ".join(clauses) or events[start])
    return ", followed by ".join(phases)
