import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError

from gpumine.native.jit import spans


def test_a_span_takes_a_start():
    assert njit(lambda values, start: spans(values)[start:][0])(np.arange(5), 2) == 2


@pytest.mark.parametrize(
    "sliced",
    [
        lambda values, at: len(spans(values)[at:3]),
        lambda values, at: len(spans(values)[1:3]),
        lambda values, at: len(spans(values)[:at]),
        lambda values, at: len(spans(values)[at::2]),
    ],
)
def test_a_stop_or_a_step_does_not_compile(sliced):
    with pytest.raises(TypingError, match="no stop or step"):
        njit(sliced)(np.arange(5), 1)
