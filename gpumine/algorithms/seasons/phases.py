"""Where in the year, week or day a pattern's granules lie."""

import numpy as np

from gpumine.native.jit import kernel
from gpumine.native.simd import popcount

MOST_CONFINED = 1 << 20


def phase_masks(phases: np.ndarray, count: int) -> np.ndarray:
    """Give a bitmap of granules for each of `count` phases, end to end. A granule's phases are a column."""
    flags = np.pad([(phases == phase).any(axis=0) for phase in range(count)], ((0, 0), (0, -phases.shape[1] % 64)))
    return np.packbits(flags, bitorder="little").view(np.int64)


def describe(bitmaps: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Give each pattern a bit for each phase that it is usual in, and how confined it is, up to MOST_CONFINED.

    That is the share of the variance of its presence that the phase explains, less if it spills over half the cycle.
    """
    if not len(masks):
        return np.zeros((len(bitmaps), 2), np.int32)
    masks = masks.reshape(-1, bitmaps.shape[1])
    counts = np.zeros((len(bitmaps), len(masks)))
    _count(np.ascontiguousarray(bitmaps), masks, counts)
    sizes, support = np.bitwise_count(masks.view(np.uint64)).sum(axis=1), counts.sum(axis=1)
    rates, mean = counts / np.maximum(sizes, 1), support / sizes.sum()
    highest, lowest = rates.max(axis=1, keepdims=True), rates[:, sizes > 0].min(axis=1, keepdims=True)
    explained = (rates - mean[:, None]) ** 2 @ sizes / np.maximum(support * (1 - mean), 1e-9)
    freedom = len(masks) - 1  # of a chi-squared variable, which chance keeps within six deviations
    by_chance = explained * sizes.sum() < (1 - explained) * (freedom + 6 * (2 * freedom) ** 0.5)
    enough = np.clip(mean[:, None], (highest + 3 * lowest) / 4, (highest + lowest) / 2)
    usual = (rates >= enough) | (2 * lowest >= highest) | by_chance[:, None]
    busier_half = np.sort(counts, axis=1)[:, len(masks) // 2 :].sum(axis=1) / support
    confined = np.rint(explained * busier_half**4 * MOST_CONFINED)
    return np.stack([usual @ (1 << np.arange(len(masks))), confined], axis=1).astype(np.int32)


@kernel
def _count(bitmaps: np.ndarray, masks: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(bitmaps)):
        for phase in range(len(masks)):
            count = 0
            for word in range(masks.shape[1]):
                count += popcount(bitmaps[row, word] & masks[phase, word])
            counts[row, phase] = count
