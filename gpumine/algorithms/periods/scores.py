"""Finding the clear periods in a periodogram. docs/cycles.md describes the method.

The most surprising candidate is accepted, its harmonics are masked, and the search is repeated on what is left. So a
multiple or a neighbour of a true period, which has no frequencies of its own, is never accepted.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpumine.algorithms.periods.background import whitened
from gpumine.algorithms.periods.harmonics import Noise, best_comb, between, fold
from gpumine.algorithms.periods.periodogram import Periodogram

FALSE_ALARM = 0.01
MOST_ROUNDS = 10
OWN_CREDIT = 20  # a period's score is at most this many times what it adds to the shorter ones within it
FAINTEST = 0.03  # of the strongest period's share. Rounding the readings makes fainter ones

_FAMILIES = 2  # there are more, but they overlap widely
_COMBS = (1, 2, 4, 8)  # the numbers of harmonics that are summed for periods of any length
_MULTIPLES = range(2, 13)  # of an accepted period, which are tried with less correction for the number of trials
_LINE = 6.0  # evidence at which one harmonic is surely part of a rhythm
_SLOW_BINS = 16  # periods that fit no more often than this are a family of their own
_MOST_PARTS = 40  # beyond which a period within another is no harmonic of it: a week in a year, say
_NEIGHBOUR = 0.12  # of a frequency: a rhythm whose length wanders has power this far away
_FITTED_HARMONICS = 64


class Rhythm(NamedTuple):
    period: float  # in steps
    own: float  # the share of the variation at the frequencies that no earlier rhythm took


class Scores(NamedTuple):
    """For each whole period, by index."""

    score: np.ndarray
    estimate: np.ndarray


def score_periods(periodogram: Periodogram, calendar: Sequence[float] = ()) -> Scores:
    """Score each period up to half the steps. One of the `calendar`'s lengths is preferred where it fits as well."""
    periods = np.arange(periodogram.steps // 2 + 1)
    scores = Scores(np.full(len(periods), -1.0), periods.astype(float))
    if not periodogram.series:
        return scores
    search = _Search(periodogram, calendar)
    for _ in range(MOST_ROUNDS):
        if not (period := search.most_surprising()):
            break
        search.accept(search.fundamental(period))
    scores.score[:] = np.clip(search.whole_evidence - 1, -1, -1e-6)
    for period, share in sorted(_clear(search.rhythms, periodogram.steps), key=lambda found: found[1]):
        whole = min(max(2, round(period)), len(periods) - 1)
        scores.score[whole], scores.estimate[whole] = min(max(share, 1e-9), 1), round(period, 2)
    return scores


def _clear(rhythms: list[Rhythm], steps: int) -> list[tuple[float, float]]:
    """Give the periods to report, with their shares. One that divides another is kept only if it is much of that."""

    def parts(whole: Rhythm, part: Rhythm) -> int:
        """How many times one fits into the other, or 0 if its frequency is no harmonic of the other's."""
        times = round(whole.period / part.period)
        return times if abs(times / whole.period - 1 / part.period) * steps < 0.5 and times <= _MOST_PARTS else 0

    def outshone(faint: Rhythm, other: Rhythm) -> bool:
        apart = max(abs(math.log(faint.period / other.period)), _NEIGHBOUR)
        return faint.own < other.own * max(FAINTEST, (_NEIGHBOUR / apart) ** 4)

    rhythms = [each for each in rhythms if not any(outshone(each, other) for other in rhythms)]
    shares = {each: sum(part.own for part in rhythms if parts(each, part)) for each in rhythms}
    return [
        (each.period, min(shares[each], OWN_CREDIT * each.own))
        for each in rhythms
        if all(
            shares[each] >= _notable(parts(whole, each)) * shares[whole] for whole in rhythms if parts(whole, each) > 1
        )
    ]


def _bar(trials: float) -> float:
    """Give the surprise that is clear among so many trials in one family of candidates (Bonferroni)."""
    return math.log(trials * _FAMILIES / FALSE_ALARM)


def _notable(times: np.ndarray | int) -> np.ndarray:
    """The share of a rhythm at which a divisor is one in its own right, as a day is in a week."""
    return np.asarray(np.maximum(0.25, 1.5 / times))


class _Search:
    """`whole_evidence` is each whole period's surprise on what is left, as a share of what would be clear."""

    def __init__(self, periodogram: Periodogram, calendar: Sequence[float]) -> None:
        self._power, self._steps, self._size = periodogram.power, periodogram.steps, periodogram.size
        self._calendar, self._bin = calendar, self._size / self._steps
        self._background, self._evidence, spread = whitened(periodogram)
        self._noise = Noise(1 / periodogram.observed, 2 * periodogram.series * spread / max(periodogram.events, 1))
        self._left = np.arange(len(self._power)) >= 1.5 * self._bin  # anything slower is drift
        self._periods = np.maximum(np.arange(self._steps // 2 + 1), 1)
        self._whole_bar = _bar(math.log(self._steps)) + np.log(self._periods)  # a short period is asked less
        self.rhythms: list[Rhythm] = []
        self._mask([], [])

    def most_surprising(self) -> float:
        """Give the candidate that passes its bar by the most, or 0 if none does."""
        sums = fold(self._lags, np.zeros(len(self._periods)))
        surprise = self._noise.surprise(sums, (self._periods - 1) / 2)
        self.whole_evidence = surprise / self._whole_bar
        whole = int((surprise - self._whole_bar).argmax())
        found = [(float(surprise[whole] - self._whole_bar[whole]), float(whole))]
        for harmonics, bins in itertools.product(_COMBS, (_SLOW_BINS, self._steps / 2)):
            ordinates = self._excess[: int(bins * harmonics * self._bin) + 1]
            last, total = best_comb(ordinates, harmonics, math.ceil(2 * harmonics * self._bin))
            if last:
                margin = float(self._noise.surprise(total, harmonics)) - _bar(len(_COMBS) * len(ordinates) / self._bin)
                found.append((margin, self._size * harmonics / last))
        multiples = {rhythm.period * times for rhythm in self.rhythms for times in _MULTIPLES}
        for expected in (multiples, self._calendar):
            periods = [period for period in expected if 2 <= period <= self._steps / 2]
            for period in periods:
                bar = _bar(len(periods) * math.log(period + 1))
                found.append((float(self._ladder(period, self._excess).max()) - bar, period))
        margin, period = max(found)
        return period if margin > 0 else 0.0

    def fundamental(self, period: float) -> float:
        """Go down to a divisor that holds much of the power: two rhythms are strongest at their common multiple."""
        places = self._places(period)
        places = places[: int(self._ladder(period, self._excess).argmax()) + 1]
        power = (
            np.maximum(self._power - self._background, 0)[places] * self._left[places] * (self._evidence[places] > 2)
        )
        divisors = np.arange(2, min(len(places), 1000) + 1)
        shares = np.array([power[times - 1 :: times].sum() for times in divisors])
        notable = divisors[(shares > _notable(divisors) * power.sum()) & (shares > 0)]
        surprises = [self._ladder(period / times, self._excess).max() for times in notable]
        if not surprises or max(surprises) < _bar(len(divisors)):
            return period
        return self.fundamental(period / int(notable[np.argmax(surprises)]))

    def accept(self, found: float) -> None:
        period = self._fitted(self._summit(found))
        places = self._places(period, aliased=True)[: self._harmonics(period, aliased=True)]
        strong = self._evidence[places] > _LINE
        reach = np.where(strong, max(2 * self._bin, self._size / period / 16), self._bin)
        reach[0] = max(reach[0], _NEIGHBOUR * places[0] * strong[0])
        taken = self._mask(places, np.minimum(reach, self._size / period / 2 * (len(places) > 1) or np.inf))
        beside = np.append(0, np.flatnonzero(self._left))  # under a line, the background has its leakage too
        under = np.minimum(np.interp(np.flatnonzero(taken), beside, self._background[beside]), self._background[taken])
        share = (self._power[taken] - under).sum() / self._power.sum()
        self.rhythms.append(Rhythm(period, max(float(share), 1e-12)))
        self._noise = self._noise._replace(variance=max(self._noise.variance, self._confinement(period)))

    def _places(self, period: float, aliased: bool = False) -> np.ndarray:
        """Give the ordinates of a period's harmonics. Unless it is whole, those past Nyquist's come back as aliases."""
        beyond = aliased and abs(period - round(period)) > 0.05 and period < _FITTED_HARMONICS
        cycles = np.arange(1, int(max(1, 2 * period if beyond else period / 2 + 0.01)) + 1) / period % 1
        cycles = np.minimum(cycles, 1 - cycles)
        return np.rint(cycles[cycles > 0.4 / period] * self._size).astype(np.int64)

    def _ladder(self, period: float, excess: np.ndarray, aliased: bool = False) -> np.ndarray:
        """Give the surprise of the first harmonic, of the first two, and so on."""
        places = self._places(period, aliased)
        return self._noise.surprise(np.cumsum(excess[places]), np.cumsum(self._left[places]))

    def _harmonics(self, period: float, aliased: bool = False) -> int:
        """Count the harmonics that a rhythm fills. One loud line of another rhythm doesn't stretch that."""
        places = self._places(period, aliased)
        capped = np.minimum(self._excess[places], _LINE)
        surprise = Noise(1, 0).surprise(np.cumsum(capped), np.cumsum(self._left[places]))
        loudest = int(self._excess[places[: _COMBS[-1]]].argmax())
        return max(int(surprise.argmax()), loudest) + 1

    def _summit(self, period: float) -> float:
        """A rhythm whose length wanders has a broad peak. Move to its top."""
        place = self._size / period
        first, stop = int(place * (1 - _NEIGHBOUR)), int(place * (1 + _NEIGHBOUR)) + 1
        near = np.where(self._left[first:stop] & (self._evidence[first:stop] > _LINE), self._power[first:stop], 0)
        top = first + int(near.argmax())
        moved = near.any() and abs(top - place) > self._bin and self._harmonics(period) <= 2
        return self._size / top if moved else period

    def _fitted(self, period: float) -> float:
        """Give the length that puts the most power on the harmonics, or a likelier one that does about as well."""
        harmonics = np.arange(1, min(self._harmonics(period), _FITTED_HARMONICS) + 1)
        places = self._places(period)[: len(harmonics)]
        weights = self._left[places] / self._background[places]

        def fit(periods: np.ndarray) -> np.ndarray:
            return np.asarray(between(self._power, self._size / periods[:, None] * harmonics) @ weights)

        cycles, reach = self._steps / period, 0.5 / math.sqrt(len(harmonics))
        for _ in range(3):
            tried = (cycles + np.linspace(-reach, reach, 33)).clip(2, self._steps / 2)
            cycles, reach = tried[fit(self._steps / tried).argmax()], reach / 12
        best = self._steps / float(cycles)
        multiples = [rhythm.period * max(1, round(best / rhythm.period)) for rhythm in self.rhythms]
        likely = [*self._calendar, *multiples, period if period % 1 == 0 else round(best)]
        likely = [each for each in likely if abs(self._steps / each - cycles) < 0.3]
        *fits, most = fit(np.array([*likely, best]))
        return float(next((each for each, own in zip(likely, fits, strict=True) if own >= 0.98 * most - 2), best))

    def _mask(self, places: Sequence[int] | np.ndarray, reach: Sequence[float] | np.ndarray) -> np.ndarray:
        """Leave out the ordinates around some places from now on, and say which those are."""
        count = len(self._left)
        starts = np.ceil(np.subtract(places, reach)).clip(0, count).astype(np.int64)
        stops = (np.floor(np.add(places, reach)) + 1).clip(0, count).astype(np.int64)
        edges = np.bincount(starts, minlength=count + 1) - np.bincount(stops, minlength=count + 1)
        taken = (np.cumsum(edges[:-1]) > 0) & self._left
        self._left = self._left & ~taken
        mean = np.minimum(self._evidence[self._left], 3 * _LINE).mean() if self._left.any() else 1
        self._excess = np.where(self._left, self._evidence - mean, 0)
        self._lags = np.fft.irfft(self._excess, self._size)[: self._steps]
        return np.asarray(taken)

    def _confinement(self, period: float) -> float:
        """Measure how much more the autocovariance varies at a period's multiples than at other lags.

        Differences between lags cancel a longer rhythm, which would otherwise be taken for such noise.
        """
        multiples = np.rint(np.arange(1, min(self._steps / period / 2, 4000)) * period).astype(np.int64)
        if len(multiples) < 4:
            return 1.0
        elsewhere = self._lags[: multiples[-1] : multiples[-1] // 20_000 + 1]
        usual = 2 * float(np.mean(elsewhere**2))
        own = self._lags[multiples]
        shifts = range(1, max(2, min(_MULTIPLES[-1], len(own) // 2) + 1))
        return min(float(np.mean((own[shift:] - own[:-shift]) ** 2)) for shift in shifts) / max(usual, 1e-300)
