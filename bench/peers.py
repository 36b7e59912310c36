"""The other programs, which are optional: `pip install ".[bench]"`. Each gives None if it is missing."""

import contextlib
import gc
import importlib
import importlib.util
import io

from bench.harness import digest_of, once, timed


def pami(path, period, min_ps):
    """Give the seconds of PAMI's faster miner on a file in its own layout, and its patterns."""
    if not importlib.util.find_spec("PAMI"):
        return None, None
    results = []
    for name in ("PPPGrowth", "PPP_ECLAT"):
        module = importlib.import_module(f"PAMI.partialPeriodicPattern.basic.{name}")
        miner = getattr(module, name)(str(path), min_ps, period, "\t")
        with contextlib.redirect_stdout(io.StringIO()):
            seconds, _ = once(miner.mine)
        named = (
            (key.split("\t") if isinstance(key, str) else key, score) for key, score in miner.getPatterns().items()
        )
        results.append((seconds, digest_of((filter(None, items), score) for items, score in named)))
        del miner
    return min(results, key=lambda result: result[0])


def write_for_pami(path, lists, first=1):
    """Each row lists its items in one order, since PPPGrowth is right only then."""
    path.write_text("".join("\t".join([str(time), *sorted(items)]) + "\n" for time, items in enumerate(lists, first)))
    return path


def pyfim(lists, support, target="s", report="a", collector=False):
    """Give the seconds of the faster of pyfim's Eclat and FP-growth, and its answer.

    The garbage collector is off unless asked for, as it can spend longer on the answer than pyfim does.
    """
    if not importlib.util.find_spec("fim"):
        return None, None
    import fim

    if not collector:
        gc.disable()
    try:
        runs = [
            timed(lambda f=f: f(lists, target=target, supp=-support, report=report), least=2)
            for f in (fim.eclat, fim.fpgrowth)
        ]
    finally:
        gc.enable()
    return min(runs, key=lambda run: run[0])


def pami_itemsets(name, path, *thresholds):
    """Give the seconds of one of PAMI's miners, and its itemsets."""
    if not importlib.util.find_spec("PAMI"):
        return None, None
    miner = getattr(importlib.import_module(f"PAMI.{name}"), name.rpartition(".")[2])(str(path), *thresholds, "\t")
    with contextlib.redirect_stdout(io.StringIO()):
        seconds, _ = once(miner.mine)
    return seconds, digest_of((key.split() if isinstance(key, str) else key, 0) for key in miner.getPatterns())


def pyfim_rules(lists, support, percent):
    """Give the seconds of `arules`, with the collector off, and its rules' number and total support."""
    if not importlib.util.find_spec("fim"):
        return None, None
    import fim

    gc.disable()
    try:  # mode o has the support be of both sides
        seconds, found = timed(lambda: fim.arules(lists, supp=-support, conf=percent, zmin=2, report="acl", mode="o"))
    finally:
        gc.enable()
    return seconds, (len(found), sum(rule[2] for rule in found))


def mlxtend_rules(lists, support, percent):
    """Likewise for FP-growth and `association_rules`, which also makes those with several consequents."""
    if not importlib.util.find_spec("mlxtend"):
        return None, None
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    frame = pd.DataFrame(TransactionEncoder().fit_transform(lists))
    least = {"min_threshold": percent / 100 - 1e-12, "return_metrics": ["support", "confidence", "lift"]}
    seconds, found = once(lambda: association_rules(fpgrowth(frame, (support - 0.5) / len(lists)), len(lists), **least))
    single = found[found["consequents"].map(len) == 1]
    return seconds, (len(single), round(single["support"].sum() * len(lists)))
