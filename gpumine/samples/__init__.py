"""Small generated data sets that ship with gpumine. `examples/make_samples.py` makes them."""

from pathlib import Path

from gpumine.errors import InputError


def sample(name: str) -> Path:
    """Give the path of a bundled example: air, baskets, stations or weather.

    Wherever a path is taken, `sample:NAME` means the same.
    """
    known = {path.name.split(".")[0]: path for path in Path(__file__).parent.glob("*.gz")}
    if name not in known:
        raise InputError(f"there is no sample {name!r}; the samples are {', '.join(sorted(known))}")
    return known[name]
