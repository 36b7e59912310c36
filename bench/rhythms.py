"""How often `periods` names the true period, beside other period finders."""

import contextlib
import io
import itertools
import warnings

import numpy as np
import pandas as pd

import gpumine
from bench.harness import duration, once, table

# The textbook periods of the files in series/; the sunspots' cycles are of uneven length.
KNOWN = {
    "airline-passengers.csv": [12],
    "monthly_champagne_sales.csv": [12],
    "monthly-sunspots.csv": [132],
    "monthly-milk.csv": [12],
    "us_gasoline.csv": [52.18],
    "retail_sales.csv": [12],
    "nyc_taxi.csv.gz": [48, 336],
    "art_daily_perfect_square_wave.csv.gz": [288],
    "art_noisy.csv.gz": [],
}
SHAPES = {
    "sine": lambda phase, _: np.sin(2 * np.pi * phase),
    "square": lambda phase, _: 1.0 * (phase < 0.4),
    "sawtooth": lambda phase, _: phase,
    "spike": lambda phase, period: 1.0 * (phase < max(0.05, 1 / period) - 1e-9),
    "two peaks": lambda phase, _: np.exp(-(((phase - 0.3) / 0.06) ** 2)) + 0.6 * np.exp(-(((phase - 0.7) / 0.09) ** 2)),
}
TRENDS = ("none", "line", "walk", "growth")
NOISES = ("white", "red", "outliers")
GAPS = ("none", "scattered", "block")


def series(random, shape, period, length, trend, noise, level, gaps):
    """Make a series whose rhythm, if it has a `shape`, has a standard deviation of 1."""
    steps = np.arange(length)
    wave = SHAPES[shape]((steps + random.integers(1000)) % period / period, period) if shape else np.zeros(length)
    wave = (wave - wave.mean()) / (wave.std() or 1)
    errors = random.normal(size=length)
    if noise == "red":
        errors = np.fromiter(itertools.accumulate(errors, lambda last, new: 0.8 * last + 0.6 * new), float)
    if noise == "outliers":
        errors[random.integers(length, size=length // 100 + 1)] *= 30
    drift = {"none": 0, "line": 10 * steps / length, "walk": random.normal(size=length).cumsum() * 5 / length**0.5}
    values = wave + level * errors
    values = np.exp(1.5 * steps / length) * (values + 6) if trend == "growth" else values + drift[trend]
    if gaps == "scattered":
        values[random.random(length) < 0.15] = np.nan
    if gaps == "block":
        values[(start := random.integers(length // 2)) : start + length // 6] = np.nan
    return values


def grid(seed, cases):
    """Yield (values, true periods). A quarter have no rhythm."""
    random = np.random.default_rng(seed)

    def any_of(choices):
        return list(choices)[random.integers(len(choices))]

    for case in range(cases):
        period, repeats = any_of([4, 7, 7.5, 12, 24, 30.44, 52.18, 96, 168, 288]), any_of([6, 12, 30, 60])
        shape = any_of(SHAPES) if case % 4 else None
        length = max(100, int(period * (repeats + random.random())))
        made = series(
            random, shape, period, length, any_of(TRENDS), any_of(NOISES), any_of([0.1, 0.5, 1]), any_of(GAPS)
        )
        yield made, [period] if shape else []


def periodogram(values):
    """The highest peak after a linear trend is taken off, if it passes Fisher's test at 1%."""
    power = np.abs(np.fft.rfft(_detrended(values), 4 * len(values)))[8:] ** 2
    passes = power.max() / power.mean() > np.log(len(values) / 2 / 0.01)
    return [4 * len(values) / (8 + power.argmax())] * int(passes)


def acf(values):
    """The highest local peak of the detrended autocorrelation, if it passes a Bonferroni band at 1%."""
    size = len(values)
    lags = np.fft.irfft(np.abs(np.fft.rfft(_detrended(values), 2 * size)) ** 2)[: size // 2]
    peaks = np.flatnonzero((lags[1:-1] > lags[:-2]) & (lags[1:-1] >= lags[2:])) + 1
    peaks = peaks[lags[peaks] / lags[0] > np.sqrt(2 * np.log(size / 2 / 0.01) / size)]
    return [peaks[lags[peaks].argmax()]] if len(peaks) else []


def _detrended(values):
    steps = np.arange(len(values))
    return values - np.polyval(np.polyfit(steps, values, 1), steps)


def ours(values):
    return [row["estimate"] for row in gpumine.periods(values, top=3, device="cpu") if row["score"] > 0]


def finders():
    """Give each finder's name, and a function from values to its periods."""
    found = {"gpumine": ours, "detrended periodogram": periodogram, "detrended ACF": acf}
    with contextlib.suppress(ImportError):
        import pyriodicity

        for name in ("Autoperiod", "CFDAutoperiod", "SAZED"):  # its RobustPeriod takes seconds for each series
            found[f"pyriodicity {name}"] = getattr(pyriodicity, name).detect
    with contextlib.suppress(ImportError):
        import periodicity_detection

        for name in ("autoperiod", "findfrequency"):
            found[f"periodicity-detection {name}"] = getattr(periodicity_detection, name)
    return found


def verdicts(finder, values, truth):
    """Say whether the first period is right, and whether any is. A peer's gaps are interpolated for it."""
    values = values if finder is ours else pd.Series(values).interpolate(limit_direction="both").to_numpy(copy=True)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            found = [period for period in np.ravel(finder(values)) if period is not None and period > 1]
    except ValueError:  # a peer that can't take a series has found nothing
        if finder is ours:
            raise
        found = []
    if not truth:
        return not found, not found
    right = [any(abs(period - true) <= max(0.51, 0.03 * true) for true in truth) for period in found]
    return any(right[:1]), any(right)


def rhythms(data, scratch):
    real = [(pd.read_csv(data / "series" / name).iloc[:, -1].to_numpy(float), truth) for name, truth in KNOWN.items()]
    made = list(grid(2024, 400))
    row = table(
        f"Errors of period finders, on {len(real)} real series and a grid of {len(made)}",
        *("Finder", "Real", "Missed, of 300", "If any period it lists may count", "False alarms, of 100", "Time"),
    )
    for name, finder in finders().items():
        seconds, marks = once(lambda: np.array([verdicts(finder, *case) for case in made]))
        rhythmic = np.array([bool(truth) for _, truth in made])
        wrong = [(~marks[rhythmic, 0]).sum(), (~marks[rhythmic, 1]).sum(), (~marks[~rhythmic, 0]).sum()]
        on_real = sum(not verdicts(finder, *case)[0] for case in real)
        row(name, on_real, *map(int, wrong), duration(seconds))
