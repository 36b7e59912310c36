"""The steps of the seasonal search, written once for NumPy with Numba and for CuPy with CUDA.

Being seasonal isn't inherited by parts of a pattern, but being *promising* is: having room for
enough seasons. So the search grows promising patterns, and reports those that are seasonal.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.rows.answers import Ready
from gpumine.algorithms.rows.table import Rows, empty_rows
from gpumine.algorithms.seasons import kernels
from gpumine.algorithms.seasons.kernels import Index, Rules
from gpumine.algorithms.seasons.phases import describe
from gpumine.runtime.device import Device


class Level(NamedTuple):
    """Promising patterns of one length, with their granules. A family shares all but its last event."""

    patterns: np.ndarray  # a row for each
    bitmaps: np.ndarray
    families: np.ndarray  # where each pattern's family starts and stops

    @property
    def length(self) -> int:
        return int(self.patterns.shape[1] // 2)


class Pairs(NamedTuple):
    """The promising pairs that start with event e are `pair_starts[e]:pair_starts[e + 1]`."""

    pair_keys: np.ndarray  # 3 * second event + relation
    pair_bitmaps: np.ndarray
    pair_starts: np.ndarray


class Backend:
    """The steps on one back end: the CPU, unless there is a `device`."""

    def __init__(self, rules: Rules, index: Index, device: Device | None = None) -> None:
        self._rules, self._index, self._device = rules, index, device
        self.xp = device.xp if device else np
        self.words = index.words
        if device:
            device.require(sum(getattr(array, "nbytes", 0) for array in index), "the instances")
            self._fixed = rules._asdict() | self.upload(index)._asdict()
            del self._fixed["phases"]  # which the host describes

    def upload[Arrays: (Index, Level, Pairs)](self, arrays: Arrays) -> Arrays:
        fields = arrays._asdict().items()
        return arrays._replace(**{name: self.xp.asarray(each) for name, each in fields if isinstance(each, np.ndarray)})

    def fetch(self, array: np.ndarray) -> np.ndarray:
        return self._device.fetch(array) if self._device else array

    def _call(self, name: str, threads: int, **arguments: int | np.ndarray | Level | Pairs) -> None:
        """Run a kernel. The CPU's takes the arguments in this order, and the GPU's by name."""
        if self._device is None:
            getattr(kernels, name)(self._rules, self._index, *map(_flat, arguments.values()))
            return
        fields = dict(self._fixed)
        for field, value in arguments.items():
            fields |= value._asdict() if isinstance(value, Level | Pairs) else {field: value}
        fields.pop("scratch", None)
        self._device.launch("seasons/search", name, threads, fields)

    def singles(self, listing: bool) -> tuple[Ready, np.ndarray]:
        """Report single events, and list the promising ones."""
        xp, count = self.xp, self._index.n_events
        patterns = xp.stack([xp.arange(count), xp.zeros(count, np.int64)], axis=1)
        bitmaps = xp.asarray(self._index.present).reshape(count, self.words)
        found, kept = self._judge(bitmaps, patterns.__getitem__, listing)
        return found, self.fetch(kept)

    def pairs(self, events: range, listing: bool, grow: bool) -> tuple[Ready, tuple[np.ndarray, np.ndarray] | None]:
        """Report the pairs that start with some events. With `grow`, also give the promising ones."""
        xp, slots = self.xp, 3 * self._index.n_events
        bitmaps = xp.zeros((len(events) * slots, self.words), np.int64)
        threads, scratch = len(events) * 64 * self.words, np.zeros(2 * slots, np.int64)
        self._call("mark_pairs", threads, first=events.start, count=len(events), bitmaps=bitmaps, scratch=scratch)

        def patterns(rows: np.ndarray) -> np.ndarray:
            return xp.stack([rows // slots + events.start, 0 * rows, rows % slots // 3, rows % 3], axis=1)

        found, kept = self._judge(bitmaps, patterns, listing)
        return found, (self.fetch(patterns(kept)), self.fetch(bitmaps[kept])) if grow else None

    def screen(self, level: Level, pairs: Pairs, nodes: range, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find the joins of some nodes that pass the bound, as a node, a sibling and a pair each."""
        chosen = self.xp.empty(len(nodes) * width * 3, np.int64)
        batch = {"first": nodes.start, "count": len(nodes), "width": width, "length": level.length}
        self._call("screen", len(chosen), **batch, level=level, pairs=pairs, chosen=chosen)
        (places,) = self.xp.nonzero(chosen >= 0)
        node = places // (3 * width) + nodes.start
        return node, level.families[node, 0] + places // 3 % width, chosen[places]

    def join(
        self, level: Level, pairs: Pairs, joins: tuple[np.ndarray, np.ndarray, np.ndarray], listing: bool
    ) -> tuple[Ready, Level]:
        """Report some joins, and give the promising ones as the next level."""
        xp, (node, sibling, pair), length = self.xp, joins, level.length
        last = level.patterns[sibling, -2:]
        last[:, 1] |= pairs.pair_keys[pair] % 3 << 2 * (length - 1)
        patterns = xp.concatenate([level.patterns[node], last], axis=1)
        bitmaps = level.bitmaps[node]
        bitmaps &= level.bitmaps[sibling]
        bitmaps &= pairs.pair_bitmaps[pair]
        batch = {"count": len(node), "length": length + 1, "patterns": patterns, "bitmaps": bitmaps}
        self._call("verify", bitmaps.size, **batch, scratch=np.empty(3 * kernels.LONGEST, np.int64))
        found, kept = self._judge(bitmaps, patterns.__getitem__, listing)
        return found, Level(patterns[kept], bitmaps[kept], families_of(xp, node[kept]))

    def _judge(
        self, bitmaps: np.ndarray, patterns: Callable[[np.ndarray], np.ndarray], listing: bool
    ) -> tuple[Ready, np.ndarray]:
        """Report the seasonal ones of some bitmaps, and list the promising ones."""
        xp, count = self.xp, len(bitmaps)
        verdicts = xp.empty((count, 3), np.int32)
        self._call("scan", count, count=count, bitmaps=bitmaps, verdicts=verdicts)
        (kept,), (seasonal,) = xp.nonzero(verdicts[:, 0]), xp.nonzero(verdicts[:, 1] >= self._rules.min_seasons)
        if not listing or not len(seasonal):
            return Ready(empty_rows(0, 0), len(seasonal)), kept
        return Ready(self._rows(patterns(seasonal), bitmaps[seasonal], verdicts[seasonal])), kept

    def _rows(self, patterns: np.ndarray, bitmaps: np.ndarray, verdicts: np.ndarray) -> Rows:
        """Spell each pattern as its events, its relations, its phases and its seasons."""
        xp, count, length = self.xp, len(patterns), patterns.shape[1] // 2
        earlier, later = (xp.asarray(places) for places in np.triu_indices(length, 1))
        phases = xp.asarray(describe(self.fetch(bitmaps), self._index.phases).astype(np.int64))
        spelt = xp.concatenate([patterns[:, ::2], patterns[:, 2 * later + 1] >> 2 * earlier & 3, phases], axis=1)
        ends = xp.cumsum(spelt.shape[1] + 3 * verdicts[:, 1].astype(np.int64))
        places = ends - 3 * verdicts[:, 1]
        items = xp.empty(int(ends[-1]), np.int32)
        items[places[:, None] - xp.arange(spelt.shape[1], 0, -1)] = spelt.astype(np.int32)
        self._call("list_seasons", count, count=count, bitmaps=bitmaps, verdicts=verdicts, places=places, seasons=items)
        support, seasons, _ = self.fetch(verdicts).T.astype(np.int64, order="C")
        offsets = np.concatenate([[0], self.fetch(ends)]).astype(np.int32)
        return Rows(offsets, self.fetch(items), support, seasons, np.full(count, length, np.int32))


def _flat(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_flat, value))
    return value.ravel() if isinstance(value, np.ndarray) else value


def families_of(xp: ModuleType, parents: np.ndarray) -> np.ndarray:
    return xp.stack([xp.searchsorted(parents, parents, side) for side in ("left", "right")], axis=1)
