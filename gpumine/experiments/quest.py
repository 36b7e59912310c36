"""Market baskets after the generator that Agrawal and Srikant describe in "Fast Algorithms for
Mining Association Rules" (1994): transactions are filled from a pool of weighted, corrupted itemsets."""

import numpy as np

from gpumine.native.jit import kernel

POOL = 2000
_CORRELATION = 0.5  # the mean share of an itemset that comes from the one before


class Quest:
    def __init__(self, items: int, length: int, pattern_length: int, random: np.random.Generator) -> None:
        pool: list[np.ndarray] = [np.empty(0, np.int64)]
        for size in random.poisson(pattern_length - 1, POOL) + 1:
            shared = random.permutation(pool[-1])[: round(min(1, random.exponential(_CORRELATION)) * size)]
            pool.append(random.permutation(np.union1d(shared, random.integers(0, items, size - len(shared)))))
        weights = np.cumsum(random.exponential(size=POOL))
        corruption = random.normal(0.5, 0.1**0.5, POOL).clip(0, 0.9)
        self._pool = (np.cumsum([len(each) for each in pool]), np.concatenate(pool), weights / weights[-1], corruption)
        self._items, self._length, self._longest = items, length, max(map(len, pool))

    def baskets(self, rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Give the offsets and the rising items of some transactions."""
        sizes = random.poisson(self._length - 1, rows) + 1
        offsets, items = np.zeros(rows + 1, np.int32), np.empty(sizes.sum() + rows * self._longest, np.int32)
        _fill(self._pool, sizes, np.full(self._items, -1), int(random.integers(2**32)), offsets, items)
        return offsets, items[: offsets[-1]]


@kernel
def _fill(
    pool: tuple[np.ndarray, ...],
    sizes: np.ndarray,
    last_row: np.ndarray,
    seed: int,
    offsets: np.ndarray,
    items: np.ndarray,
) -> None:
    starts, members, weights, corruption = pool
    np.random.seed(seed)  # Numba's own generator, one for each thread
    used, carried = 0, -1
    for row in range(len(sizes)):
        room = sizes[row]
        while room > 0:
            chosen = carried if carried >= 0 else int(np.searchsorted(weights, np.random.random()))
            size, carried = starts[chosen + 1] - starts[chosen], -1
            kept = size
            while kept and np.random.random() < corruption[chosen]:
                kept -= 1
            if kept > room and used > offsets[row] and np.random.random() < 0.5:
                carried = chosen  # half of the itemsets that don't fit go to the next transaction
                break
            room -= kept
            for index in range(size):
                item = members[starts[chosen] + index]
                if np.random.random() * (size - index) < kept:
                    kept -= 1
                    if last_row[item] != row:
                        last_row[item], at = row, used
                        while at > offsets[row] and items[at - 1] > item:
                            items[at] = items[at - 1]
                            at -= 1
                        items[at] = item
                        used += 1
        offsets[row + 1] = used
