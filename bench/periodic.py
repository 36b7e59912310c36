"""Periodic patterns beside PAMI and pyfim, and how the engine meets threads and uneven clocks."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

import gpumine
from bench import peers
from bench.harness import agree, baskets, city, clocks, digest, digest_of, duration, fimi, ratio, table, timed, versus
from gpumine.data.clock import Stamps

CITY_PS = 3800
CPU = {"device": "cpu"}


def pami(data, scratch):
    row = table(
        "From file to Arrow table, beside PAMI", "Data, period, min_ps", "Patterns", "gpumine", "PAMI", "Faster"
    )
    for name, period, min_ps in (
        ("chess", 2, 1800),
        ("mushroom", 10, 800),
        ("T10I4D100K", 1500, 50),
        ("retail", 1500, 50),
    ):
        path = fimi(data, name)
        ours, found = timed(
            lambda: gpumine.periodic(gpumine.read(path, time="row"), period=period, min_ps=min_ps, **CPU).to_arrow()
        )
        theirs, expected = peers.pami(
            peers.write_for_pami(scratch / "pami.tsv", baskets(data, name)[1]), period, min_ps
        )
        if theirs:
            agree(digest(found, "period_support"), expected, name)
        row(f"{name}, {period}, {min_ps}", len(found), *versus(ours, theirs))


def pyfim(data, scratch):
    headings = ("Count", "pyfim", "Faster", "List", "pyfim", "Faster", "pyfim with GC", "Faster")
    row = table("At a period of 100%, from memory, beside pyfim", "Data, min_ps", "Patterns", *headings)
    jobs = {"chess": 1600, "connect": 48000, "accidents": 2000, "T10I4D100K": 50, "retail": 10, "BMS1": 35, "BMS2": 10}
    for name, min_ps in jobs.items():
        db, lists = baskets(data, name)
        options = {"period": "100%", "min_ps": min_ps, **CPU}
        counting, count = timed(lambda: gpumine.periodic(db, count=True, **options))
        listing, found = timed(lambda: gpumine.periodic(db, **options).to_arrow())
        their_counting, spectrum = peers.pyfim(lists, min_ps + 1, report="#")
        their_listing, expected = peers.pyfim(lists, min_ps + 1)
        if expected:
            agree(count, sum(spectrum.values()), name)
            agree(digest(found, "support"), digest_of(expected), name)
        del found, expected
        row(
            f"{name}, {min_ps}",
            count,
            *versus(counting, their_counting),
            *versus(listing, their_listing),
            *versus(listing, peers.pyfim(lists, min_ps + 1, collector=True)[0])[1:],
        )


def heavy(data, scratch):
    headings = ("Patterns", "gpumine", "pyfim", "Faster", "Two threads")
    row = table("Long jobs, counted on one thread", "Data, period, min_ps", *headings)
    slow = city(data)
    sets = {name: baskets(data, name) for name in ("chess", "accidents")}
    sets["city"] = gpumine.Database.from_matrix(slow), [np.flatnonzero(each).tolist() for each in slow]
    jobs = ("chess", "100%", 299), ("accidents", "100%", 199), ("city", "100%", CITY_PS), ("city", 2, CITY_PS)
    for name, period, min_ps in jobs:
        db, lists = sets[name]
        (one, count), (two, again) = (
            timed(lambda: gpumine.periodic(db, period=period, min_ps=min_ps, count=True, threads=t, **CPU))
            for t in (1, 2)
        )
        theirs, spectrum = peers.pyfim(lists, min_ps + 1, report="#") if period == "100%" else (None, None)
        agree(count, sum(spectrum.values()) if spectrum else again, name)
        times = versus(one, theirs) if period == "100%" else (duration(one), "", "")
        row(f"{name}, {period}, {min_ps}", count, *times, ratio(one, two))


def condensed(data, scratch):
    headings = ("Closed", "gpumine", "pyfim", "Faster", "Maximal", "gpumine", "pyfim", "Faster")
    row = table("Closed and maximal patterns at a period of 100%, beside pyfim", "Data, min_ps", *headings)
    for name, min_ps in {"chess": 1600, "mushroom": 40, "connect": 30000, "accidents": 2000, "retail": 10}.items():
        (db, lists), cells = baskets(data, name), []
        for kind in ("closed", "maximal"):
            ours, found = timed(
                lambda: gpumine.periodic(db, period="100%", min_ps=min_ps, **{kind: True}, **CPU).to_arrow()
            )
            theirs, expected = peers.pyfim(lists, min_ps + 1, target=kind[0])
            if expected:
                # pyfim leaves out an itemset that is in every row.
                agree(
                    digest(found.filter(pc.field("support") < len(db)), "support"),
                    digest_of(p for p in expected if p[1] < len(db)),
                    name,
                )
            cells += [len(found), *versus(ours, theirs)]
        row(f"{name}, {min_ps}", *cells)
    db = baskets(data, "connect")[0]
    print(
        "\n`--top 100` on connect, at a period of 5: "
        f"{duration(timed(lambda: gpumine.periodic(db, period=5, top=100, **CPU).to_arrow())[0])}."
    )


def engine(data, scratch):
    row = table("Threads, counting", "Data, period, min_ps", "Patterns", "One thread", "Two", "Faster")
    for name, period, min_ps in (("chess", 2, 100), ("accidents", 20, 80)):
        db = baskets(data, name)[0]
        (one, count), (two, again) = (
            timed(lambda: gpumine.periodic(db, period=period, min_ps=min_ps, count=True, threads=t, **CPU))
            for t in (1, 2)
        )
        agree(count, again, name)
        row(f"{name}, {period}, {min_ps}", count, duration(one), duration(two), ratio(one, two))

    row = table(
        "Uneven timestamps, one thread",
        "Data, period in rows, min_ps",
        "Task",
        "Even",
        "Jittered",
        "Slower",
        "Bursty",
        "Slower",
    )
    for name, rows, min_ps in (("chess", 2, 1200), ("chess", 20, 1200), ("chess", 200, 1200), ("accidents", 20, 1500)):
        db = baskets(data, name)[0]
        for task, options in (("count", {"count": True}), ("measure all", {"count": True, "rare_below": 10**9})):
            even, jittered, bursty = (
                timed(
                    lambda: gpumine.periodic(
                        replace(db, stamps=Stamps(times)),
                        period=10 * rows + 5,
                        min_ps=min_ps,
                        threads=1,
                        **options,
                        **CPU,
                    )
                )[0]
                for times in clocks(len(db)).values()
            )
            row(
                f"{name}, {rows}, {min_ps}",
                task,
                duration(even),
                duration(jittered),
                ratio(jittered, even),
                duration(bursty),
                ratio(bursty, even),
            )
