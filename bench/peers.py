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
