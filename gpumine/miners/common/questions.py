"""One call of an itemset miner, from its thresholds to its result."""

from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Annotated, Protocol

from gpumine.algorithms.rows.answers import Answer
from gpumine.data.database import Database
from gpumine.keywords import Option
from gpumine.miners.common.run import Run
from gpumine.miners.common.selection import Posed, Selection, SelectionKeywords
from gpumine.results.itemsets import InSpells, ItemsetPatterns, Mined
from gpumine.results.result import Result

Tried = Callable[[int], str]  # names settings that have been seen to give at most so many rows


class ItemsetKeywords(SelectionKeywords, total=False):
    pass


class SpellKeywords(ItemsetKeywords, total=False):
    spells: Annotated[bool, Option(None, "Give a row for each spell of each pattern, with its times.")]


class Question(Protocol):
    """A miner's thresholds, checked as far as they can be without data."""

    selection: Selection

    def posed(self, database: Database, size: int) -> Posed:
        """Resolve the thresholds. Percentages of transactions are of `size`."""

    def result(self, mined: Mined, answer: Answer, threads: int) -> ItemsetPatterns: ...

    def ladders(self, posed: Posed) -> Mapping[str, Sequence[object]]:
        """Give the values from which advice may choose, strictest first."""

    def advice(self, posed: Posed, tried: Tried) -> str:
        """Say what would find something."""


def ask(
    run: Run, question: Question, miner: Callable[..., Sized | int], data: object, options: Mapping[str, object]
) -> Result | int:
    with run:
        database, selection = run.database(data), question.selection
        again: dict[str, object] = {"containing": selection.containing or None, "spells": None}
        if near := selection.neighbourhood:
            run.say("note", near.note(database.items))
            again["neighbours"] = near.lists
        posed = question.posed(database, len(database))
        run.say("using", posed.using)
        keywords = {name: again.get(name, value) for name, value in options.items()}
        run.may_retry(miner, database, keywords, lambda: {**question.ladders(posed), **selection.length_ladders()})
        spells = bool(options.get("spells"))
        answer = posed.answer(run.machine, run.counting and not spells, run.limit)

        def advice() -> str:
            return question.advice(posed, run.tried)

        if isinstance(answer, int):
            return run.total(answer, advice)
        found = question.result(posed.mined, answer, run.machine.threads)
        return run.deliver(found.by_spell() if spells and isinstance(found, InSpells) else found, advice)
