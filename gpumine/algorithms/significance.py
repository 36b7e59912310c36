"""The quasi-likelihood test's reference distribution. The tests of changes and of rules share it."""

import math

from gpumine.native.jit import helper

BLOCKS = 32  # of rows, whose scatter gives the overdispersion
FALSE_ALARM = 0.05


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
