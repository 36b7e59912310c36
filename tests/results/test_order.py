"""The order of rows, where a sort key has room for only part of a row."""

import numpy as np
import pytest
from support import rows

import gpumine
from gpumine.algorithms.itemsets import search
from gpumine.algorithms.rows import answers, order
from gpumine.algorithms.rows.table import Rows


@pytest.mark.parametrize("items", [20, 50, 64, 65, 3000])
@pytest.mark.parametrize("step", [1, 2**20, 2**38, 2**46])
def test_ties_fall_by_length_and_then_by_items(items, step):
    random = np.random.default_rng(items)
    stems = [random.choice(items - 10, 8, replace=False) for _ in range(30)] + [np.arange(items)]
    ends = [items - 1 - random.choice(10, random.integers(4), replace=False) for _ in range(60)]
    sets = list({tuple(sorted({*stem, *end})) for stem in stems for end in ends})
    strength = step * random.integers(0, 3, len(sets))
    offsets = np.cumsum([0, *map(len, sets)], dtype=np.int32)
    found = Rows(offsets, np.concatenate(sets, dtype=np.int32), strength, strength, np.zeros(len(sets), np.int32))
    expected = sorted(range(len(sets)), key=lambda row: (-strength[row], len(sets[row]), sets[row]))
    assert order.ranking(found, strength, True).tolist() == expected


@pytest.mark.parametrize("room", [300, 10**6])
@pytest.mark.parametrize("lengths", [{}, {"min_length": 3, "max_length": 5}])
def test_bands_give_the_order_of_one_sort(monkeypatch, room, lengths):
    present = np.random.default_rng(0).random((300, 12)) < 0.7
    present[:, :3] |= present[:, 3:6]
    found = gpumine.periodic(gpumine.Database.from_matrix(present), period=4, min_ps=2, device="cpu", **lengths)
    expected = rows(found)
    monkeypatch.setattr(answers, "_BAND_ROWS", 100)
    monkeypatch.setattr(search, "_BAND_ITEMS", room)
    assert rows(found) == expected
    assert (len(list(found.parts())) > 5) == (room > 300)
