"""The results of mining groups apart."""

from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumine.results.arrays import list_keys
from gpumine.results.display.tables import Row
from gpumine.results.itemsets import InSpells
from gpumine.results.result import SHOWN_ROWS, Result, TableResult

_FEWEST_SHOWN = 2  # rows of each group that is shown at all


def stacked(tables: Iterable[tuple[str, pa.Table]]) -> pa.Table:
    """Put some groups' tables end to end, after a first column that names the group."""
    return pa.concat_tables(table.add_column(0, "group", pa.repeat(group, len(table))) for group, table in tables)


class GroupResults(TableResult):
    """A miner's rows, group by group, after a first field, `group`. `of` gives one group's own result."""

    picture = "groups"

    def __init__(self, table: pa.Table, kind: type[Result], of: Callable[[str], Result], threads: int) -> None:
        super().__init__(table, threads)
        self.noun, self.ways_out, self.of = kind.noun, kind.ways_out, of
        counts = pc.value_counts(table["group"])
        self.sizes = dict(zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True))

    def leading(self, how_many: int) -> list[str]:
        """Name the groups that have most rows, in their own order."""
        chosen = set(sorted(self.sizes, key=lambda group: -self.sizes[group])[:how_many])
        return [group for group in self.sizes if group in chosen]

    def head(self, rows: int = SHOWN_ROWS) -> pa.Table:
        """Give the strongest rows of the leading groups."""
        sizes = np.array(list(self.sizes.values()), int)
        shown = np.isin(list(self.sizes), self.leading(max(1, rows // _FEWEST_SHOWN)))
        starts, sizes = (np.cumsum(sizes) - sizes)[shown], np.minimum(sizes[shown], rows)
        ranks = np.concatenate([np.empty(0, int), *map(np.arange, sizes)])
        return self._table.take(np.sort((np.repeat(starts, sizes) + ranks)[np.argsort(ranks, kind="stable")[:rows]]))

    def spells(self) -> pa.Table:
        """Give each group's spells. For many groups, `spells=True` to the miner is quicker."""
        tables = [(group, cast(InSpells, self.of(group)).spells()) for group in self.sizes]
        return stacked(tables) if tables else pa.table({"group": pa.array([], pa.string())})

    def __getstate__(self) -> dict[str, object]:
        """A pickle has all the rows, and the own results of the groups that are shown."""
        return super().__getstate__() | {
            "of": {group: self.of(group) for group in self.leading(SHOWN_ROWS)}.__getitem__
        }

    def readable(self, row: Row) -> Row:
        return {"group": row["group"]} | self.of(row["group"]).readable({k: v for k, v in row.items() if k != "group"})


class SharedPatterns(TableResult):
    """Rows of `items` and `groups`, the number of groups that report that pattern."""

    picture = "shared"

    def __init__(self, found: pa.Table, fewest: int, out_of: int, threads: int) -> None:
        keys = pc.dictionary_encode(list_keys(found["items"]).combine_chunks())
        _, firsts, counts = np.unique(keys.indices, return_index=True, return_counts=True)
        items = found["items"].take(firsts[counts >= fewest])
        table = pa.table({"items": items, "groups": counts[counts >= fewest]})
        spelt = pc.binary_join(items.cast(pa.list_(pa.string())), "\0")
        ranking = pa.table({"groups": table["groups"], "length": pc.list_value_length(items), "items": spelt})
        order = pc.sort_indices(ranking, [("groups", "descending"), ("length", "ascending"), ("items", "ascending")])
        super().__init__(table.take(order), threads)
        self.out_of = out_of

    def readable(self, row: Row) -> Row:
        return {"pattern": " + ".join(row["items"]), "groups": f"{row['groups']:,} of {self.out_of:,}"}
