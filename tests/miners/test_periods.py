import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import CASES, command, rows, write

import gpumine
from bench import rhythms
from gpumine.algorithms.periods import distances
from gpumine.miners.common.run import Unread
from gpumine.runtime.machine import Machine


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
    assert sorted(period for period, *_ in found) == list(range(2, 301))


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


@pytest.mark.parametrize(
    ("name", "options", "estimates"),
    [
        ("office.csv.gz", {"above": 0}, [2016, 288]),
        ("correlated_noise.csv.gz", {"time": "row", "above": 1}, []),
        ("correlated_noise.csv.gz", {}, []),
        ("weekday_noise.csv", {}, []),
        ("trend_season.csv", {}, [12]),
        ("last_business_day.csv", {}, [12]),
        ("weekly.csv", {}, [52.18]),
        ("period_7_5.csv", {"time": "n"}, [7.5]),
        ("trend_seas*.csv", {}, [12]),
    ],
)
def test_cases(name, options, estimates):
    path = str(CASES / name)
    found = gpumine.periods(Unread([path], options) if options else path)
    assert [row["estimate"] for row in found if row["score"] > 0] == estimates


def test_values_need_no_options(tmp_path):
    values = np.sin(np.arange(200) * np.pi / 6) + np.random.default_rng(0).normal(size=200) / 3
    table = pd.DataFrame({"x": values, "name": "a"}, pd.date_range("2024", periods=200, name="date"))
    files = [
        write(tmp_path, text, f"{at}.csv")
        for at, text in enumerate((table.to_csv(), table["x"].to_csv(index=False), "\n".join(map(str, values))))
    ]
    for source in (
        values,
        values.tolist(),
        table,
        table["x"],
        (100 * table["x"]).astype(int),
        pd.Series(values),
        *files,
    ):
        assert gpumine.periods(source).clear == [12]
    assert (
        command("periods", "-", "--item", "name", "--value", "x", "--top", 1, input=table.to_csv())
        .stdout.split()[1]
        .startswith("12,")
    )
    assert gpumine.periods(write(tmp_path, "".join(f"{at}\t{'abc'[at % 3]}\n" for at in range(90)))).clear == [3]


def test_a_logger_that_drifts_has_its_usual_step():
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(600 * np.arange(1500) + random.integers(-9, 9, 1500), "s")
    found = gpumine.periods(pd.Series(np.sin(np.arange(1500) * np.pi / 72) + random.normal(size=1500), times))
    assert (str(found.steps), found.clear) == ("10min", [144])


def wandering(random, memory, columns=1):
    return lfilter([1], [1, -memory], random.normal(size=(1500, columns)), axis=0)[300:]


NOISES = {
    "white": lambda random: wandering(random, 0),
    "red": lambda random: wandering(random, 0.95),
    "a random walk": lambda random: wandering(random, 1),
    "smoothed": lambda random: np.convolve(random.normal(size=1200), np.ones(12)),
    "heavy tails": lambda random: random.standard_t(2, 1200),
    "weekdays only": lambda random: np.where(np.arange(1200) % 7 < 5, wandering(random, 0.9)[:, 0], np.nan),
    "correlated columns": lambda random: wandering(random, 0.97) + wandering(random, 0.3, 6),
    "correlated items": lambda random: gpumine.Database.from_matrix(
        wandering(random, 0.97) + wandering(random, 0.3, 6) > 3
    ),
    "readings with gaps": lambda random: gpumine.read(
        pd.DataFrame(wandering(random, 0.5)).mask(lambda x: x.index.to_numpy()[:, None] % 24 > 9), above=0
    ),
    "rare events": lambda random: gpumine.Database.from_matrix(random.random((1200, 1)) < 0.01),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_false_alarms(noise):
    assert sum(bool(gpumine.periods(noise(np.random.default_rng(seed)), top=1).clear) for seed in range(100)) <= 3


def test_power():
    assert sum(rhythms.verdicts(rhythms.ours, *case)[0] for case in rhythms.grid(0, 100)) >= 88


@pytest.mark.parametrize(
    ("length", "period"), [(3650, 365), (1000, 100), (2000, 200), (1000, 60), (1000, 50), (600, 100)]
)
@pytest.mark.parametrize("phase", [0, 1.5])
def test_a_noiseless_wave(length, period, phase):
    assert gpumine.periods(np.sin(2 * np.pi * np.arange(length) / period + phase)).clear == [period]


@pytest.mark.parametrize(("rows", "value"), [(slice(400, 405), -999), (slice(400, 440), 0), (slice(400, None), 70)])
def test_a_fault_of_the_sensor_hides_no_period(rows, value):
    level = np.full(1000, 20.0)
    level[rows] = value
    wave = np.sin(np.arange(1000) * np.pi / 12) + np.random.default_rng(0).normal(0, 0.3, 1000)
    assert gpumine.periods(level + wave * (level > 0)).clear == [24]
