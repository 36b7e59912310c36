"""Transitional patterns, beside pyfim's listing of the frequent itemsets, which is TP-Mine's first step."""

import numpy as np

import gpumine
from bench import peers
from bench.harness import agree, baskets, duration, ratio, table, timed, versus


def transitional(data, scratch):
    row = table(
        "Transitional patterns, with a change of 50%",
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
            lambda: gpumine.transitional(db, min_support=f"{share}%", min_change="50%", device="cpu").to_arrow()
        )
        theirs, frequent = peers.pyfim(lists, -(-len(db) * round(100 * share) // 10000))
        if frequent and len(frequent) < 2_000_000:
            known = {frozenset(items) for items, _ in frequent}
            agree({frozenset(items) in known for items in found["items"][:20_000].to_pylist()} - {True}, set(), name)
        row(f"{name}, {share}%", len(frequent or ()), len(found), *versus(ours, theirs))

    row = table("Transitional patterns among 24 items, with one change planted", "Transactions", "Time", "Growth")
    before = None
    for size in (10**5, 10**6, 10**7):
        present = np.random.default_rng(0).random((size, 24), np.float32) < 0.3
        present[size // 2 :, 0] |= present[size // 2 :, 1] | present[size // 2 :, 2]
        db = gpumine.Database.from_matrix(present)
        seconds, found = timed(
            lambda: gpumine.transitional(db, min_support="2%", min_change="50%", device="cpu").to_arrow()
        )
        agree(abs(found["position"][0].as_py() - 0.5) < 0.01, True, "the planted change")
        row(size, duration(seconds), ratio(seconds, before) if before else "")
        before = seconds
