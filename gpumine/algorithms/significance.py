"""The quasi-likelihood test's statistic and reference distribution, which changes and rules share."""

import math

from gpumine.native.jit import helper

BLOCKS = 32  # of rows, whose scatter gives the overdispersion
FALSE_ALARM = 0.05

_MOST_CORRELATION = 0.9


@helper
def g_statistic(held: int, rows: int, part_held: int, part_rows: int) -> float:
    """Give the likelihood ratio G of one share for a part of the rows and another for the rest, against one for all."""
    apart = _likelihood(part_held, part_rows) + _likelihood(held - part_held, rows - part_rows)
    return 2 * (apart - _likelihood(held, rows))


@helper
def _likelihood(held: int, rows: int) -> float:
    return held * math.log(max(held, 1) / rows) + (rows - held) * math.log(max(rows - held, 1) / rows)


@helper
def widened(variance: float, squares: float, products: float, blocks: float) -> float:
    """Widen a variance for the likeness of neighbouring blocks, from the sums of their residuals' products."""
    correlation = products / max(squares, 1e-300) * (1 + 4 / blocks)  # less the bias of so short a series
    correlation = min(max(correlation, 0.0), _MOST_CORRELATION)
    return variance * (1 + correlation) / (1 - correlation)


def least_statistic(trials: float) -> float:
    """Give the G below which nothing can stand out among so many `trials`, however steady it is."""
    low, high = 0.0, 1e30
    while high - low > 1e-3 * high:
        middle = math.sqrt(low * high) if low else min(1.0, high / 2)
        low, high = (middle, high) if f_tail(middle, BLOCKS - 1) * trials > FALSE_ALARM else (low, middle)
    return low


def f_tail(statistic: float, freedom: int) -> float:
    """Give the upper tail of F(1, freedom), by the incomplete beta function's series; 1 where that isn't small."""
    if statistic < 4 or freedom < 1:
        return 1.0
    a, x = freedom / 2, freedom / (freedom + statistic)
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    total, term, n = 0.0, 1.0, 0
    while term > 1e-12:
        total += term
        term *= x * (a + 0.5 + n) / (a + 1 + n)
        n += 1
    return total * math.exp(a * math.log(x) + 0.5 * math.log1p(-x) - log_beta) / a


compiled_f_tail = helper(f_tail)
