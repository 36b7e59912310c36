import numpy as np
import pytest
from support import rows

import gpumine
from gpumine.engine.machine import Machine
from gpumine.engine.rhythms import distances


def best(data, count):
    return [row["period"] for row in gpumine.periods(data, top=count)]


def levels(values):
    return np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)


def test_distances_are_exact(backend, monkeypatch):
    monkeypatch.setattr(distances, "_PAIRS_PER_TASK", 500)
    present = np.random.default_rng(0).random((4, 400)) < np.array([[0.9], [0.5], [0.1], [0.01]])
    weights, found = np.array([1, 4, 11, 30]), np.zeros(400, int)
    occurrences = distances.Occurrences(
        np.nonzero(present)[1].astype(np.int32), np.cumsum([0, *present.sum(axis=1)]), weights, 400
    )
    for first, pairs in Machine(**backend).run(distances.Distances(occurrences, 2), lambda: None):
        found[first : first + len(pairs)] += pairs
    assert found.tolist() == [(weights @ (present[:, lag:] & present[:, : 400 - lag])).sum() for lag in range(400)]


def test_every_device_gives_the_same_scores(backend):
    symbols = np.random.default_rng(0).choice(4, 600, p=[0.7, 0.2, 0.07, 0.03])
    found = rows(gpumine.periods(symbols, **backend))
    assert found == rows(gpumine.periods(symbols, device="cpu", threads=1))
    assert sorted(period for period, _ in found) == list(range(2, 301))


@pytest.mark.parametrize("period", [2, 6, 7, 12, 24, 60, 97, 360])
@pytest.mark.parametrize("missing", [False, True])
def test_a_planted_period_beats_its_multiples_and_divisors(period, missing):
    random = np.random.default_rng(period)
    symbols = np.resize(random.permutation(np.arange(period) % 5), 3000).astype(object)
    spoilt = random.random(3000) < 0.3
    symbols[spoilt] = None if missing else random.integers(0, 5, spoilt.sum())
    found = gpumine.periods(symbols)
    assert found.clear[0] == period
    assert not [other for other in found.clear if other > period and other % period == 0]


def test_the_score_is_the_share_explained():
    assert next(iter(gpumine.periods("abcde" * 2000)))["score"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("planted", [(7, 24), (12, 37), (11, 13), (24, 30)])
def test_two_planted_periods(planted):
    random = np.random.default_rng(0)
    present = random.random((6000, 5)) < 0.1
    for item, period in enumerate(planted):
        present[::period, item] |= random.random(len(present[::period])) > 0.3
    assert set(best(gpumine.Database.from_matrix(present), 2)) == set(planted)


@pytest.mark.parametrize("seed", range(10))
def test_noise_and_drift_have_no_clear_period(seed):
    random, length = np.random.default_rng(seed), 4000
    noise = random.normal(size=length)
    for symbols in (
        levels(noise),
        random.integers(0, 1500, length),
        levels(noise.cumsum()),
        levels(np.arange(length) + 100 * noise),
        [0] * 9,
    ):
        found = gpumine.periods(symbols)
        assert found.clear == []
        assert "no clear period" in found.summary


def test_a_rhythm_on_top_of_drift():
    noise = np.random.default_rng(0).normal(size=(2, 5000))
    assert best(levels(noise[0].cumsum() / 25 + np.sin(np.arange(5000) * np.pi / 12) + noise[1] / 3), 1) == [24]


def test_durations():
    found = gpumine.periods(gpumine.read("sample:air", bins=3), period="2h:2w")
    assert found.shown()[0][0]["duration"] == "1d"
    assert len(found) == 335
