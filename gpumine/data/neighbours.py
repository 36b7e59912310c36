"""Which items are neighbours, as a row of bits for each. Every item is its own neighbour."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from gpumine.native.memory import require

type Places = Mapping[str, tuple[float, float]]  # latitude and longitude

EARTH_RADIUS = 6_371_008.8  # metres
_PAIRS_AT_ONCE = 1 << 20


def key_for(item: str, known: Collection[str], owners: Mapping[str, str]) -> str | None:
    """Find an item among some names. One such as `Dongsi=high` or `Dongsi NO2>50` is where its series is."""
    return next((name for name in (item, owners.get(item), item.rpartition("=")[0]) if name in known), None)


def _alone(count: int) -> np.ndarray:
    require(count * count / 8, f"the neighbours of {count:,} items", "read fewer items")
    bits, items = np.zeros((count, count // 8 + 1), np.uint8), np.arange(count)
    bits[items, items >> 3] = 1 << (items & 7)
    return bits


def within_distance(keys: Sequence[str | None], places: Places, metres: float) -> np.ndarray:
    """Use the haversine formula. `keys` has each item's name in `places`, if it has one."""
    bits = _alone(len(keys))
    north, east = np.radians([places[key] if key is not None else (np.nan, np.nan) for key in keys]).T
    step, reach = max(1, _PAIRS_AT_ONCE // len(keys)), np.sin(min(metres / EARTH_RADIUS, np.pi) / 2) ** 2
    for start in range(0, len(keys), step):
        own_north, own_east = north[start : start + step, None], east[start : start + step, None]
        across = np.cos(north) * np.cos(own_north) * np.sin((east - own_east) / 2) ** 2
        near = np.packbits(np.sin((north - own_north) / 2) ** 2 + across <= reach, axis=1, bitorder="little")
        bits[start : start + step, : near.shape[1]] |= near
    return bits


def as_listed(keys: Sequence[str | None], lists: Mapping[str, Collection[str]]) -> np.ndarray:
    """Two items are neighbours if either lists the other."""
    bits, items_of = _alone(len(keys)), dict[str | None, list[int]]()
    for item, key in enumerate(keys):
        items_of.setdefault(key, []).append(item)
    for key, others in lists.items():
        own = np.array(items_of.get(key, []), int)[:, None]
        near = np.array([item for other in (key, *others) for item in items_of.get(other, [])], int)
        for one, other in ((own, near), (near, own)):
            np.bitwise_or.at(bits, (one, other >> 3), (1 << (other & 7)).astype(np.uint8))
    return bits
