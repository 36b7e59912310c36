"""Association rules, at the same time or within a gap."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Unpack

import numpy as np

from gpumine.algorithms.itemsets.items import supports
from gpumine.algorithms.rows import order
from gpumine.algorithms.rows.answers import Ready, TooMany
from gpumine.algorithms.rules.lookup import NOTHING
from gpumine.algorithms.rules.onsets import onset_rows, with_outcome
from gpumine.algorithms.rules.search import Asked, rules_in
from gpumine.algorithms.transactions import UNLIMITED, Transactions
from gpumine.data import thresholds
from gpumine.data.database import Database
from gpumine.data.names import item_names
from gpumine.data.thresholds import Amount, Threshold
from gpumine.errors import LimitError
from gpumine.keywords import Option
from gpumine.messages import settings
from gpumine.miners.common.advice import falling
from gpumine.miners.common.entry import miner
from gpumine.miners.common.run import MAX_PATTERNS, Run, RunKeywords
from gpumine.results.rules import BaseRates, Rules
from gpumine.runtime.machine import Machine


@miner(Rules)
def rules(
    data: object,
    *,
    min_support: Annotated[Threshold, Option("N", "The fewest transactions with both sides: a count or a percentage.")],
    min_confidence: Annotated[Threshold | None, Option("P%", "The least confidence.")] = None,
    min_lift: Annotated[Threshold | None, Option("X", "The least lift.")] = None,
    then: Annotated[
        Iterable[str] | None, Option("ITEM", "Keep rules with this consequent. May be repeated.", repeatable=True)
    ] = None,
    within: Annotated[
        Threshold | None, Option("GAP", "Find what precedes the consequent's onset by at most this long.")
    ] = None,
    max_length: Annotated[int | None, Option("N", "Keep rules of at most N items on both sides.")] = None,
    top: Annotated[int | None, Option("K", "Keep the K strongest rows.")] = None,
    all: Annotated[bool, Option(None, "Report every rule, not only those that stand out from chance.")] = False,
    **options: Unpack[RunKeywords],
) -> Rules | int:
    """Find which items make another likelier, in the same transaction or `within` a gap.

    By default, each item of a rule's antecedent has to raise its confidence by more than chance would.

    >>> baskets = [(day, ["jam", "toast"] if day % 4 == 0 else ["tea"]) for day in range(200)]
    >>> [(row["antecedent"], row["consequent"], row["lift"]) for row in rules(baskets, min_support=10)]
    [(['jam'], 'toast', 4.0), (['toast'], 'jam', 4.0)]
    """
    support = thresholds.count(min_support, "min_support")
    confidence = thresholds.percentage(min_confidence or 0, "min_confidence").exact()
    lift = thresholds.amount(min_lift or 0, "min_lift")
    if lift.unit:
        raise lift.refuse("expected a plain number, such as 1.5")
    longest = min(thresholds.whole(UNLIMITED if max_length is None else max_length, "max_length", least=2), UNLIMITED)
    gap, best = None if within is None else thresholds.amount(within, "within"), thresholds.optional_whole(top, "top")
    if gap and not gap.value:
        raise gap.refuse("it must be above 0; for rules about the same transaction, leave it out")
    with Run(Rules, options) as run:
        database = run.database(data)
        names = [] if then is None else item_names(then)
        own = [name for name in names if database.has([name]) or name not in database.peers_items]
        wanted = database.find(own or names)
        search = _Search(database, support, Asked(0, confidence, lift.exact(), longest, not all), wanted, gap)
        named = [database.items[item] for item in wanted]
        given = settings(
            min_confidence=min_confidence, min_lift=min_lift, within=within, max_length=max_length, top=top
        )
        kept = "every rule" if all else "rules that stand out from chance and from their parts"
        resolved = f"min_support {support}" if gap else support.resolved(support.of(len(database)))
        run.say("using", ", ".join([resolved, *given, *settings(then=" or ".join(named)), kept]))
        asked: dict[str, object] = {
            "min_support": min_support,
            "min_confidence": min_confidence,
            "min_lift": min_lift,
            "all": all,
        }
        asked |= {"then": named or None, "within": within, "max_length": max_length, "top": top}
        run.may_retry(
            rules, database, asked, lambda: {"min_support": falling(len(database), 1), "max_length": [2, 3, 4]}
        )
        return run.search(
            lambda listing: search.find(run.machine, max(run.limit, MAX_PATTERNS), listing),
            lambda answer: Rules(database, search.base_rates, str(gap) if gap else None, answer, run.machine.threads),
            lambda: _advice(all),
            lambda rows: order.ranks(search.base_rates.lifts(rows), rows.support),
            best,
        )


class _Search:
    """One search for all consequents, or one for each that is named or has to come later."""

    def __init__(
        self, database: Database, support: Amount, asked: Asked, then: tuple[int, ...], within: Amount | None
    ) -> None:
        self._data, self._support, self._asked, self._then = database.transactions, support, asked, then
        self._within = within and within.ticks(database.clock, database.span)
        if within and not 0 < (self._within or 0) <= database.span:
            raise within.refuse(f"the data spans only {database.clock.gap(database.span)}")
        self.base_rates = BaseRates(supports(self._data), np.full(len(database.names), len(database)))

    def find(self, machine: Machine, most_itemsets: int, listing: Callable[[], bool]) -> Iterator[Ready]:
        possible = self.base_rates.held >= self._support.of(len(self._data.times))
        tried = len(self._then) or (len(possible) if self._within else int(possible.sum()))
        for then, data in self._problems():
            least = min(self._support.of(len(data.times)), UNLIMITED)
            asked = self._asked._replace(min_support=least, consequents=tried * self._asked.consequents)
            try:
                yield from rules_in(data, asked, then, machine, most_itemsets)
            except TooMany:
                raise LimitError(
                    f"there are more than {most_itemsets:,} frequent itemsets to make rules of; use --max-length, "
                    "--then or a higher --min-support"
                ) from None

    def _problems(self) -> Iterator[tuple[int, Transactions]]:
        if not self._within:
            yield from ((then, self._data) for then in self._then or [NOTHING])
            return
        for then in self._then or range(self._data.n_items):
            rows, followed = onset_rows(self._data, then, math.floor(self._within), math.ceil(self._within))
            self.base_rates.held[then], self.base_rates.counted[then] = followed.sum(), len(rows)
            if followed.sum() >= self._support.of(len(rows)):
                yield then, with_outcome(self._data, then, rows, followed)


def _advice(untested: bool) -> str:
    if untested:
        return "no rule reaches these thresholds; lower --min-support, --min-confidence or --min-lift"
    return "no rule stands out from chance; a lower --min-support looks at rarer items, and --all lists untested rules"
