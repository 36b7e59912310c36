"""What the itemset search is asked, and the form in which every back end answers."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gpumine.algorithms.itemsets.measure import UNMEASURED, Ends, Measure
from gpumine.algorithms.transactions import UNLIMITED, Transactions

ALL, CLOSED, MAXIMAL = range(3)
_LONG = 6  # items


class Query(NamedTuple):
    """The search's thresholds and filters. An itemset's *ps* is its period-support.

    With a period that spans the data, ps is support - 1, which makes this a search for frequent
    itemsets too. Under a measure, its score stands for ps. `min_ps`, `kind` and the lengths shape the search
    tree. The fields after them only skip parts of it, so they may change between the tasks of one search.
    """

    min_ps: int
    kind: int = ALL
    min_length: int = 1
    max_length: int = UNLIMITED
    below: int = UNLIMITED  # report only a lower ps
    full: int = 0  # report only where every gap is periodic
    floor: int = 0  # report no lower ps
    tie_length: int = UNLIMITED  # nor, at exactly `floor`, a longer itemset
    listing: int = 1  # 0 to count only
    worth: int = 0  # report no group whose longest itemset has a lower (length - 1) * (ps + `bias`)
    bias: int = 0

    @property
    def needs_bounds(self) -> bool:
        """Whether most of the itemsets whose ps passes are likely to be unwanted."""
        return bool(self.full) or self.min_length >= _LONG


class ChangeQuery(NamedTuple):
    """Asks for an itemset's milestones of greatest change, in place of the itemset itself."""

    rows_through: np.ndarray  # for each row, how many rows have its timestamp or an earlier one
    min_support: np.ndarray  # for each number of rows, how many of them min_support comes to
    earliest: int  # the range of `rows_through` in which a milestone may lie
    latest: int
    numerator: int  # the lower support is at most this fraction of the higher
    denominator: int
    # With these, an itemset is only screened: could its likelihood ratio reach the one for its length, or the last?
    statistics: np.ndarray = np.empty(0, np.int64)
    unobserved: int = 0  # the most rows in which one of its series is missing


@dataclass(frozen=True)
class Problem:
    """The data of one search. Only itemsets that hold all of `containing` are sought."""

    data: Transactions
    period: int | None = None  # None: every gap is periodic
    containing: tuple[int, ...] = ()
    change: ChangeQuery | None = None
    measure: Measure = Measure()  # noqa: RUF009
    neighbours: np.ndarray | None = None  # a row of bits for each item; every two of an itemset must be neighbours
    excluded: np.ndarray | None = None  # items that no itemset may hold
    ends: Ends = Ends()  # noqa: RUF009

    @property
    def measured(self) -> bool:
        return self.measure.measure != UNMEASURED


class Occurrences(NamedTuple):
    """The transactions that hold one itemset, which is all that a measure sees of the search.

    If `listed` they are the first `support` of `rows`. Otherwise they are those of `rows` whose bits
    are set in the first `words` of `bitmap`.
    """

    listed: bool
    rows: np.ndarray
    bitmap: np.ndarray
    words: int
    support: int


# A group's `measure` is its ps. In TP-Mine's scan it is the occurrences up to a milestone, and `detail` the rows.
class Head(Protocol):
    support: int
    measure: int
    detail: int
    required: int
    optional: int


HEAD = np.dtype([(name, np.int32) for name in Head.__annotations__])

# Counting tallies groups with up to this many optional items in 64 bits, and reports the rest.
TALLIED = 32


class Groups(NamedTuple):
    """Itemsets in compressed form: some required items, with any subset of some optional ones.

    An optional item (a perfect extension) is in every transaction that holds the required ones,
    so all itemsets of a group share their measures. Each group has `required + optional` rising
    `codes`, which are 2 * item + is_optional. When counting there are no codes, and most groups
    appear only in `tally`.
    """

    heads: np.ndarray
    codes: np.ndarray
    tally: int = 0


NO_GROUPS = Groups(np.empty(0, HEAD), np.empty(0, np.int32))
