"""Rules beside pyfim and mlxtend, and many groups beside a loop."""

import numpy as np
import pandas as pd

import gpumine
from bench import peers
from bench.harness import agree, baskets, duration, once, ratio, table, timed, versus

ONE_CORE = {"device": "cpu", "threads": 1}


def rules(data, scratch):
    headings = ("Rules", "gpumine", "pyfim", "Faster", "mlxtend", "Faster", "Tested", "Time")
    row = table("Rules on one thread, from memory", "Data, min_support, min_confidence", *headings)
    for name, support, percent in (
        ("chess", 1700, 90),
        ("mushroom", 800, 90),
        ("chess", 2100, 90),
        ("mushroom", 1600, 90),
        ("T10I4D100K", 100, 50),
        ("retail", 30, 50),
    ):
        db, lists = baskets(data, name)
        options = {"min_support": support, "min_confidence": f"{percent}%", **ONE_CORE}
        ours, found = timed(lambda: gpumine.rules(db, all=True, **options).to_arrow())
        testing, tested = timed(lambda: gpumine.rules(db, **options).to_arrow())
        totals = len(found), int(np.sum(found["support"]))
        times = []
        for peer in (peers.pyfim_rules, peers.mlxtend_rules):
            seconds, expected = (
                peer(lists, support, percent) if peer is peers.pyfim_rules or len(found) < 10**6 else (None, None)
            )
            agree(totals, expected or totals, name)
            times += versus(ours, seconds)[1:] if expected or len(found) < 10**6 else ("not run", "")
        row(f"{name}, {support}, {percent}%", len(found), duration(ours), *times, len(tested), duration(testing))


def groups(data, scratch):
    headings = ("Rows found", "gpumine", "A pandas loop", "Faster", "Two threads")
    row = table("Groups, from a DataFrame to an Arrow table", "Groups, rows in each, layout, miner", *headings)
    jobs = [
        (20_000, {"item": "item"}, gpumine.periodic, {"period": 20, "min_ps": 3}),
        (20_000, {"above": "p60", "columns": "x,y,z"}, gpumine.recurring, {"period": 2, "min_occurrences": 3}),
        (20_000, {"item": "item"}, gpumine.frequent, {"min_support": 3, "max_gap": 30}),
        (20_000, {"item": "item"}, gpumine.frequent, {"top": 3}),
    ]
    for count, reading, miner, options in jobs:
        frame = _stacked(count, 100, "item" in reading)
        (one, found), (two, _) = (
            timed(
                lambda: miner(gpumine.read(frame, by="who", **reading), **options, device="cpu", threads=n).to_arrow(),
                least=1,
            )
            for n in (1, 2)
        )
        loop, expected = once(
            lambda: [
                miner(gpumine.read(own, **reading), **options, **ONE_CORE).to_arrow() for _, own in frame.groupby("who")
            ]
        )
        agree(len(found), sum(map(len, expected)), miner.__name__)
        what = (
            f"{count:,}, 100, {'events' if 'item' in reading else 'percentiles'}, {miner.__name__} {' '.join(options)}"
        )
        row(what, len(found), *versus(one, loop), ratio(one, two))

    present = np.random.default_rng(0).random((220_000, 30)) < 0.6
    frame = pd.DataFrame(present).rename(columns=str).assign(who=np.maximum(np.arange(len(present)) // 100 - 1999, 0))
    read = gpumine.read(frame, by="who", time="row")
    one, two = (
        timed(lambda: gpumine.frequent(read, min_support="4%", count=True, device="cpu", threads=n))[0] for n in (1, 2)
    )
    print(
        f"\nA group of 200,000 rows among 200 small ones takes {duration(one)}, and two threads give {ratio(one, two)}."
    )


def _stacked(count, rows, events):
    random, size = np.random.default_rng(0), count * rows
    frame = pd.DataFrame({"who": np.arange(size) // rows, "time": np.arange(size) % rows // (1 + events)})
    if events:
        return frame.assign(item=pd.Categorical.from_codes(random.integers(0, 10, size), list("abcdefghij")))
    return frame.assign(**{name: random.random(size) for name in "xyz"})
