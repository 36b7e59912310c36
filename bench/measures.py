"""The measures of `frequent` and `recurring`, and neighbours, beside PAMI and SPMF."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

import gpumine
from bench import peers
from bench.harness import agree, baskets, digest, duration, fimi, ratio, table, timed, versus
from gpumine.data import neighbours
from gpumine.readers.locations import read_locations

FREQUENT, RECURRING = gpumine.frequent, gpumine.recurring
NAMES = {
    "max_gap": (FREQUENT, ("min_support", "max_gap"), "periodicFrequentPattern.basic.PFPGrowth"),
    "lability": (FREQUENT, ("min_support", "period", "max_lability"), "stablePeriodicFrequentPattern.basic.SPPGrowth"),
    "ratio": (FREQUENT, ("min_support", "period", "min_ratio"), "partialPeriodicFrequentPattern.basic.PPF_DFS"),
    "recurring": (RECURRING, ("period", "min_occurrences", "min_spells"), "recurringPattern.basic.RPGrowth"),
    "max_spill": (RECURRING, ("period", "max_spill", "min_duration"), None),  # PAMI's local miners lose patterns
}
# With the patterns that the peers find, and SPMF's CPU seconds as recorded in one run on another machine.
JOBS = [
    ("max_gap", "chess", (1597, 45), 145_114, 6.7),
    ("max_gap", "T10I4D100K", (99, 5000), 25_590, 3.2),
    ("lability", "chess", (1600, 3, 50), 37_744, 2.9),
    ("lability", "retail", (20, 5000, 10_000), 26_499, 4.5),
    ("ratio", "chess", (2300, 2, "95%"), 20_851, None),
    ("ratio", "T10I4D100K", (200, 500, "70%"), 8618, None),
    ("recurring", "chess", (3, 400, 2), 18_806, None),
    ("recurring", "T10I4D100K", (1000, 20, 2), 12_828, None),
    ("max_spill", "chess", (2, 10, 780), 869_775, 3.3),
    ("max_spill", "retail", (1000, 1000, 5000), 21_206, 4.3),
]


def measures(data, scratch):
    headings = ("Patterns", "gpumine", "PAMI", "Faster", "SPMF, recorded", "Faster")
    row = table("Other measures, from file to Arrow table", "Measure, data, thresholds", *headings)
    for measure, name, values, patterns, spmf in JOBS:
        (miner, keywords, theirs), path = NAMES[measure], fimi(data, name)
        options = dict(zip(keywords, values, strict=True), device="cpu")
        ours, found = timed(lambda: miner(gpumine.read(path, time="row", since=0), **options).to_arrow())
        agree(len(found), patterns, name)
        seconds = None
        if theirs:
            given = [int(value[:-1]) / 100 if isinstance(value, str) else value for value in values]
            seconds, expected = peers.pami_itemsets(
                theirs, peers.write_for_pami(scratch / "in", baskets(data, name)[1]), *given
            )
            agree(_itemsets(found), expected or _itemsets(found), name)
        beside = versus(ours, seconds) if theirs else (duration(ours), "", "")
        row(
            f"{measure}, {name}, {', '.join(map(str, values))}",
            patterns,
            *beside,
            *(versus(ours, spmf)[1:] if spmf else ("", "")),
        )
    _neighbours(data, scratch, row)


def _itemsets(found):
    return digest(found.append_column("nothing", pc.multiply(found["support"], 0)), "nothing")


def _neighbours(data, scratch, row):
    speeds, places = data / "sensors" / "los_speed.csv.gz", data / "sensors" / "graph_sensor_locations.csv"
    near = {"max_distance": "5km", "locations": places, "device": "cpu"}

    def slow():
        return gpumine.read(speeds, time="row", below=50, since=0)

    ours, found = timed(lambda: gpumine.frequent(slow(), min_support=100, max_gap=900, **near).to_arrow())
    agree(len(found), 211_126, "neighbours")
    items = pd.Index(slow().items)
    bits = np.unpackbits(neighbours.within_distance(items, read_locations(places), 5000), 1, len(items), "little") > 0
    (scratch / "near").write_text(
        "".join("\t".join([a, *items[own].drop(a)]) + "\n" for a, own in zip(items, bits, strict=True))
    )
    rows = peers.write_for_pami(scratch / "in", [held for _, held in slow()])
    seconds, expected = peers.pami_itemsets(
        "geoReferencedPeriodicFrequentPattern.basic.GPFPMiner", rows, str(scratch / "near"), 100, 900
    )
    agree(_itemsets(found), expected or _itemsets(found), "neighbours")
    row(
        "neighbours, los_speed, max_gap, 100, 900",
        len(found),
        duration(ours),
        duration(seconds),
        ratio(seconds, ours),
        "",
        "",
    )
    ours, found = timed(lambda: gpumine.periodic(slow(), period=1, min_ps=150, **near).to_arrow())
    agree(len(found), 28_110, "neighbours")
    row("neighbours, los_speed, periodic, 1, 150", len(found), duration(ours), "", "", "", "")
