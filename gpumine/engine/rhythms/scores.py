"""Scoring every period from the items' autocorrelation. docs/cycles.md defines the score.

The variation that period p explains is the power spectrum summed at the frequencies j/p, which
is p times the autocorrelation summed at the multiples of p. So one transform serves every period.
The frequencies that p shares with none of its divisors are its *own*. A multiple of the true
period has nothing there, which is how it is told apart.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpumine.engine.machine import Machine
from gpumine.engine.query import Transactions
from gpumine.engine.rhythms.covariance import covariance_of
from gpumine.engine.rhythms.spectra import Transform, background_of, between, own_parts, parzen, remove_leakage

FALSE_ALARM = 0.005  # the chance that noise has a clear period, by the bound in `_Noise`
OWN_CREDIT = 10  # a period is credited with at most this many times what its own frequencies explain
MOST_SETTLED = 12  # periods whose leakage is removed
_LENIENT = 5.0  # the surprise asked of a period that is related to a clear one


class _Noise(NamedTuple):
    """How a sum over each period's frequencies varies by chance."""

    deviation: np.ndarray
    loudest: np.ndarray  # the most that one frequency adds
    pair: np.ndarray  # the most that one pair of occurrences adds

    def bound(self, surprise: Any, where: Any = slice(None)) -> np.ndarray:
        """Give what the sum exceeds with a chance of about exp(-surprise), after Bernstein."""
        deviation, loudest, pair = (part[where] for part in self)
        return np.sqrt(2 * surprise * deviation**2 + (surprise * loudest) ** 2) + surprise * pair / 3


def score_periods(data: Transactions, steps: int, machine: Machine) -> np.ndarray:
    """Give the score of each period up to steps // 2, by index. The times of `data` are steps."""
    covariance, heaviest = covariance_of(data, steps, machine)
    if covariance[0] < 1e-6 * heaviest:
        return np.full(steps // 2 + 1, -1.0)
    inquiry = _Inquiry(covariance, heaviest)
    # A strong period leaks into those near its multiples. So settle the surest, remove it, and look again.
    for _ in range(MOST_SETTLED):
        if not (surest := inquiry.surest()):
            break
        inquiry.settle(inquiry.placed(surest))
    return inquiry.scores()


class _Inquiry:
    """What is known of each period. Its `evidence` is above 1 if it stands out from chance."""

    def __init__(self, covariance: np.ndarray, heaviest: float) -> None:
        steps = self._steps = len(covariance)
        periods = self._periods = np.maximum(np.arange(steps // 2 + 1), 1)
        transform = self._transform = Transform(steps)
        self._variation = steps * covariance[0]
        self._spectrum, taper = transform.power(covariance), parzen(steps)
        blocky, self._spread = background_of(self._spectrum, transform.size / steps)
        smooth = transform.lags(blocky) * taper
        self._background = transform.power(smooth)
        variance = 2 * self._spread * transform.harmonics(transform.lags(blocky**2) * taper)
        self._whole_noise, self._own_noise = self._noises(variance, heaviest)
        surprise = np.log(2 * periods * math.log(steps) / FALSE_ALARM)  # of which short periods are asked less
        self._whole_chance, self._own_chance = self._whole_noise.bound(surprise), self._own_noise.bound(surprise)
        self._explained = transform.harmonics(covariance - smooth)
        self._own = own_parts(self._explained.copy())
        self._settled, self._doubt = periods == 1, np.ones(len(periods))
        self._evidence = np.maximum(self._own / self._own_chance, self._explained / self._whole_chance)

    def _noises(self, variance: np.ndarray, heaviest: float) -> list[_Noise]:
        """Give the noise at all of each period's frequencies, and at its own."""
        size, spread, pair = self._transform.size, 2 * self._spread, self._periods * heaviest
        highest_beyond = np.maximum.accumulate(self._background[::-1])[::-1]
        loudest = spread * highest_beyond[np.minimum(size // self._periods, size // 2)]
        deviations = (np.sqrt(np.abs(part)) for part in (variance, own_parts(variance.copy())))
        return [_Noise(deviation, np.minimum(loudest, spread**0.5 * deviation), pair) for deviation in deviations]

    def surest(self) -> int:
        """Give the next period to settle, or 0."""
        waiting = np.where(self._settled, 0, self._evidence)
        short = waiting[: math.isqrt(self._steps) + 1]  # these are too far apart to leak into each other
        period = int((short if short.max() > max(1, waiting.max() / 10) else waiting).argmax())
        return period if waiting[period] > 1 else 0

    def placed(self, period: int) -> int:
        """A long, smooth rhythm fits its neighbours about as well. Its lowest frequencies place it best."""
        reach, explained, size = period * period // (4 * self._steps), self._explained, self._transform.size
        near = self._periods[max(2, period - reach) : period + reach + 1]
        near = near[
            (explained[near] > explained[period] - 5 * self._whole_noise.deviation[near]) & ~self._settled[near]
        ]
        if len(near) <= 2:
            return period
        best = int(near[(between(self._spectrum, size / near) + between(self._spectrum, 2 * size / near)).argmax()])
        for measure in (self._evidence, self._own, explained):
            measure[best] = measure[period]
        return best

    def settle(self, period: int) -> None:
        """Accept a period, judge its divisors and multiples more leniently, and weigh the rest without it."""
        periods, settled, own_noise = self._periods, self._settled, self._own_noise
        divisors = np.flatnonzero(~settled[: period + 1] & (period % periods[: period + 1] == 0))
        self._evidence[divisors[:-1]] = self._own[divisors[:-1]] / own_noise.bound(_LENIENT, divisors[:-1])
        settled[divisors] = True
        multiples = slice(2 * period, None, period)
        lenient = own_noise.bound(_LENIENT + 2 * np.log(periods[multiples] / period), multiples)
        self._own_chance[multiples] = np.minimum(self._own_chance[multiples], lenient)
        # Where a rhythm confines each item to a few offsets, so is its noise, which then averages out less.
        confined = (min(period, 1 / max(self._spread, 1e-9)) - 1) * self._explained[period] / self._variation
        self._doubt[multiples] = np.maximum(self._doubt[multiples], math.sqrt(1 + max(confined, 0)))

        remove_leakage(self._spectrum, self._background, period, self._steps)
        left = self._transform.harmonics(self._transform.lags(self._spectrum - self._background))
        self._own = np.where(settled, self._own, own_parts(left.copy()))
        evidence = np.maximum(self._own / self._own_chance, left / self._whole_chance) / self._doubt
        self._evidence = np.where(settled, self._evidence, evidence)

    def scores(self) -> np.ndarray:
        whole, own = self._explained - self._whole_noise.deviation, self._own - self._own_noise.deviation
        credit, evidence = np.minimum(whole, OWN_CREDIT * own), self._evidence
        clear = np.flatnonzero(self._settled & (evidence > 1) & (self._periods > 1))
        outdone = (clear[:, None] % clear == 0) & (credit[clear][:, None] > credit[clear])
        credit[clear[outdone.any(axis=0)]] /= 2  # a divisor of a better period only repeats part of it
        return np.where(evidence > 1, (credit / self._variation).clip(1e-9, 1), np.maximum(evidence, 0) - 1)
