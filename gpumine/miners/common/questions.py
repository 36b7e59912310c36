"""One call of an itemset miner, from its thresholds to its result."""

from collections.abc import Callable, Iterator, Mapping, Sized
from functools import partial
from typing import Annotated

import numpy as np

from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.groups import Groups
from gpumine.data.thresholds import Amount, Threshold
from gpumine.errors import OptionError
from gpumine.keywords import Option
from gpumine.miners.common.apart import Apart, Found
from gpumine.miners.common.pooling import Pool, pools
from gpumine.miners.common.run import Run, is_grouped
from gpumine.miners.common.selection import Posed, Question, SelectionKeywords
from gpumine.results.groups import SharedPatterns
from gpumine.results.itemsets import InSpells
from gpumine.results.result import Result
from gpumine.runtime.machine import Machine


class ItemsetKeywords(SelectionKeywords, total=False):
    min_groups: Annotated[
        Threshold | None,
        Option("N", "With --by, give each pattern that this many groups share: a count or a percentage."),
    ]


class SpellKeywords(ItemsetKeywords, total=False):
    spells: Annotated[bool, Option(None, "Give a row for each spell of each pattern, with its times.")]


def ask(
    run: Run, question: Question, miner: Callable[..., Sized | int], data: object, options: Mapping[str, object]
) -> Result | int:
    spells, selection = bool(options.get("spells")), question.selection
    shared = _min_groups(options, is_grouped(data))
    with run:
        loaded = run.groups(data) if is_grouped(data) else run.database(data)
        again: dict[str, object] = {"containing": selection.containing or None, "spells": None}
        if near := selection.neighbourhood:
            run.say("note", near.note(loaded.whole if isinstance(loaded, Groups) else loaded))
            again["neighbours"] = near.lists
        if isinstance(loaded, Groups):
            return _ask_each(run, question, loaded, spells, shared)
        posed = question.posed(loaded, len(loaded))
        run.say("using", posed.using)
        keywords = {name: again.get(name, value) for name, value in options.items()}
        run.may_retry(miner, loaded, keywords, lambda: {**question.ladders(posed), **selection.length_ladders()})
        found = _found(question, posed, run.machine, run.counting, spells, run.limit)
        advice = partial(question.advice, posed, run.tried)
        return run.total(found, advice) if isinstance(found, int) else run.deliver(found, advice)


def _found(
    question: Question, posed: Posed, machine: Machine, counting: bool, spells: bool, limit: int
) -> Result | int:
    answer = posed.answer(machine, counting and not spells, limit)
    if isinstance(answer, int):
        return answer
    found = question.result(posed.mined, answer, machine.threads)
    return found.by_spell() if spells and isinstance(found, InSpells) else found


def _min_groups(options: Mapping[str, object], grouped: bool) -> Amount | None:
    if options.get("min_groups") is None:
        return None
    if not grouped:
        raise OptionError("--min-groups needs --by")
    for option in ("closed", "maximal", "top", "distinct", "spells"):
        if options.get(option):
            raise OptionError(f"--min-groups can't be used with --{option}, since it compares whole answers")
    return thresholds.count(options["min_groups"], "min_groups")


def _ask_each(run: Run, question: Question, groups: Groups, spells: bool, shared: Amount | None) -> Result | int:
    def mine(database: Database, machine: Machine, counting: bool) -> Result | int:
        posed = question.posed(database, len(database))
        found = _found(question, posed, machine, counting, spells, run.limit)
        if isinstance(found, Result):
            found.describe = lambda: "" if len(found) else f"advice {question.advice(posed, lambda _: '')}"
        return found

    groups.whole.find(question.selection.containing)
    apart, counting = Apart(run, groups, mine), run.counting and not (spells or shared)
    sizes, left = np.diff(groups.starts), np.ones(len(groups), bool)

    def outcomes() -> Iterator[Found | int]:
        for members in pools(groups, question):
            outcome = Pool(groups, members).mined(question, run.machine, counting, spells, run.limit)
            if outcome is not None:
                left[members] = False
                yield outcome
        yield from apart.each(np.flatnonzero(left).tolist(), sizes, counting)

    found = apart.gathered(outcomes())
    example = apart.example()
    run.say("using", f"in {example}, {question.posed(groups[example], len(groups[example])).using}")
    if not shared or isinstance(found, int):
        return apart.delivered(found)
    fewest = shared.of(len(groups))
    run.say("groups", f"{shared.resolved(fewest)} of {len(groups):,}")
    result = SharedPatterns(found, fewest, len(groups), run.machine.threads)
    return run.deliver(
        result, lambda: "no pattern is in that many groups; lower --min-groups" if len(found) else apart.advice()
    )
