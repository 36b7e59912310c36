"""Transitional patterns, beside pyfim's listing of the frequent itemsets, which is TP-Mine's first step."""

import numpy as np

import gpumine
from bench import peers
from bench.harness import agree, baskets, duration, ratio, table, timed, versus


def transitional(data, scratch):
    row = table(
        "TP-Mine, with a change of 50%",
        "Data, min_support",
        "Frequent itemsets",
        "Milestones",
        "gpumine",
        "pyfim, itemsets only",
        "Faster",
    )
    for name, share in (
        ("chess", 50),
        ("mushroom", 10),
        ("mushroom", 5),
        ("T10I4D100K", 0.05),
        ("retail", 0.02),
    ):
        db, lists = baskets(data, name)
        ours, found = timed(
            lambda: gpumine.transitional(
                db, min_support=f"{share}%", min_change="50%", method="tp-mine", device="cpu"
            ).to_arrow()
        )
        theirs, frequent = peers.pyfim(lists, -(-len(db) * round(100 * share) // 10000))
        if frequent and len(frequent) < 2_000_000:
            known = {frozenset(items) for items, _ in frequent}
            agree({frozenset(items) in known for items in found["items"][:20_000].to_pylist()} - {True}, set(), name)
        row(f"{name}, {share}%", len(frequent or ()), len(found), *versus(ours, theirs))

    row = table("TP-Mine among 24 items, with one change planted", "Transactions", "Time", "Growth")
    before = None
    for size in (10**5, 10**6, 10**7):
        present = np.random.default_rng(0).random((size, 24), np.float32) < 0.3
        present[size // 2 :, 0] |= present[size // 2 :, 1] | present[size // 2 :, 2]
        db = gpumine.Database.from_matrix(present)
        seconds, found = timed(
            lambda: gpumine.transitional(
                db, min_support="2%", min_change="50%", method="tp-mine", device="cpu"
            ).to_arrow()
        )
        agree(abs(found["position"][0].as_py() - 0.5) < 0.01, True, "the planted change")
        row(size, duration(seconds), ratio(seconds, before) if before else "")
        before = seconds

    row = table(
        "The two methods, on up to three items", "Data, min_support", "Changes", "likelihood", "Milestones", "tp-mine"
    )
    for name, share in (("chess", 20), ("mushroom", 5), ("connect", 10), ("T10I4D100K", 0.1), ("retail", 0.1)):
        db, options = (
            baskets(data, name)[0],
            {"min_support": f"{share}%", "min_change": "50%", "max_length": 3, "device": "cpu"},
        )
        runs = [
            timed(lambda: gpumine.transitional(db, method=method, **options).to_arrow())
            for method in ("likelihood", "tp-mine")
        ]
        row(f"{name}, {share}%", *(cell for seconds, found in runs for cell in (len(found), duration(seconds))))
