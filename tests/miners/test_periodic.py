import math
from itertools import combinations

import numpy as np
import oracle
import pytest
from support import EXAMPLES, dense, pairs, rows, scores, sparse

import gpumine
from gpumine.algorithms.itemsets.items import ItemSupports
from gpumine.algorithms.itemsets.query import Problem, Query
from gpumine.algorithms.itemsets.root import Root

IDENTICAL = [(time, [f"i{item:02}" for item in range(40)]) for time in (1, 2)]


def some_filters(random, db):
    items = sorted({item for _, held in db[:5] for item in held})
    choices = {
        "closed": True,
        "maximal": True,
        "top": int(random.integers(1, 12)),
        "rare_below": int(len(db) // 3 + 5 + random.integers(len(db))),
        "full": True,
        "min_length": 2,
        "max_length": int(random.integers(2, 4)),
        "containing": random.permutation(items)[: random.integers(1, 3)].tolist(),
    }
    return {name: value for name, value in choices.items() if random.random() < 0.25}


def agrees(db, backend, **options):
    expected = oracle.periodic(db, **options)
    assert rows(gpumine.periodic(db, **options, **backend)) == expected, options
    assert gpumine.periodic(db, **options, **backend, count=True) == len(expected), options
    return len(expected)


def test_worked_example(backend):
    expected = (
        "k 10 9,l 9 8,m 7 5,n 5 3,p 9 7,q 6 4,kl 8 7,km 6 3,kp 6 4,kq 3 2,lm 6 3,lp 6 4,mn 4 2,mp 3 "
        "2,klm 6 3,klp 5 3,kmp 3 2,lmp 3 2,klmp 3 2"
    )
    options = {"period": 2, "min_ps": 2, **backend}
    found = gpumine.periodic(EXAMPLES / "periodic.tsv", **options)
    assert {f"{''.join(items)} {support} {score}" for items, support, score in rows(found)} == set(expected.split(","))
    assert len(gpumine.periodic(EXAMPLES / "periodic.tsv", closed=True, **options)) == 14
    assert set(scores(gpumine.periodic(EXAMPLES / "periodic.tsv", maximal=True, **options))) == {"klmp", "kq", "mn"}
    assert found.occurrences(["k", "q"]) == [4, 5, 7]


def test_small_dense_data_with_any_filters(backend):
    total = 0
    for seed in range(120):
        random = np.random.default_rng(seed)
        db = dense(random, int(random.integers(1, 60)), items=7)
        period = int(random.choice([0, 1, 2, 5, 20, 10**6]))
        total += agrees(
            db, backend, period=period, min_ps=int(random.integers(1, len(db) // 3 + 2)), **some_filters(random, db)
        )
    assert total > 500


@pytest.mark.parametrize("period", [0, 1, 3, 8, 9, 31, 63, 64, 65, 127, 128, 200, 700, 3000])
def test_every_method_of_measuring_gaps(backend, period):
    for seed in range(6):
        random = np.random.default_rng([period, seed])
        db = dense(random, int(random.choice([64, 513, 1400])), items=4)
        agrees(db, backend, period=period, min_ps=int(random.choice([1, len(db) // 8])))


def test_bitmaps_of_several_tiles(backend):
    db = dense(np.random.default_rng(3), 17_000, items=4)
    assert agrees(db, backend, period=12, min_ps=50)
    assert agrees(db, backend, period=12, min_ps=50, maximal=True)
    implied = [(time, [*held, *"x" * ("a" in held or time % 3 == 0), *"y" * (held >= ["b", "c"])]) for time, held in db]
    for variant in (db, implied, [(time, [*held, *"z" * ({"b", "c"} <= set(held))]) for time, held in db]):
        assert agrees(variant, backend, period=12, min_ps=50, closed=True)


def test_sparse_data_with_any_filters(backend):
    for seed in range(3 if backend["device"] == "cuda" else 30):
        random = np.random.default_rng(seed)
        db = sparse(random, 900, items=160)
        assert not Root(ItemSupports(Problem(gpumine.read(db).transactions)), Query(1)).dense
        period = int(random.choice([30, 300, 3000, 10**7]))
        agrees(db, backend, period=period, min_ps=int(random.integers(1, 4)), **some_filters(random, db))


@pytest.mark.parametrize("kind", [{}, {"closed": True}, {"maximal": True}])
@pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)
def test_lists_all_the_way_down(backend, kind):
    """A rare item whose own rows are sparse too, so that occurrence lists are nested."""
    db = [(t, ["rare", "twin", f"j{t % 100}", f"k{t % 50}", "x"][: 4 + t % 3]) for t in range(400)]
    db += [(t, [f"j{t % 100}", f"k{t % 97 % 50}"]) for t in range(40_000)] + [(t, ["x"]) for t in range(999)]
    assert agrees(db, backend, period=400, min_ps=2, **kind)


@pytest.mark.parametrize(
    ("db", "options", "expected"),
    [
        ("1:a 1:b 2:a 2:b", {}, {"a": 1, "b": 1}),
        ("1:ab 2:ba 3:ab 4:ba", {"min_ps": 2}, {"a": 3, "b": 3, "ab": 3}),
        ("1:aab 2:ab", {}, {"a": 1, "b": 1, "ab": 1}),
        ("1:ab 2:ab 3:ac 4:ac 5:ac 6:c", {"maximal": True}, {"ab": 1, "ac": 2}),
        ("4:abce 6:a 8:abd", {"period": 2, "closed": True}, {"a": 2}),
        ("1:a 2:a 3:a", {"top": 1, "min_ps": None}, {"a": 2}),
        (" ".join(f"{t}:{'a' * (t <= 8)}" for t in range(1, 102)), {"min_ps": "7%"}, {"a": 7}),
        ("1:", {}, {}),
    ],
)
def test_faults_of_other_miners(backend, db, options, expected):
    assert scores(gpumine.periodic(pairs(db), **{"period": 1, "min_ps": 1} | options, **backend)) == expected


def test_no_cap_on_length(backend):
    assert len(rows(gpumine.periodic([(t, list(range(12))) for t in (1, 2)], period=1, min_ps=1, **backend))) == 4095


@pytest.mark.parametrize("others", [[], [(9, ["z"])]])
def test_identical_items_are_never_listed(backend, others):
    def mine(**options):
        return gpumine.periodic(IDENTICAL + others, period=1, min_ps=1, **options, **backend)

    assert mine(count=True) == 2**40 - 1
    assert mine(count=True, min_length=5, max_length=30) == sum(math.comb(40, size) for size in range(5, 31))
    assert rows(mine(maximal=True)) == rows(mine(closed=True)) == [(IDENTICAL[0][1], 2, 1)]
    assert len(mine(max_length=2)) == 820
    assert [row["items"] for row in mine(top=3, min_length=20)] == [
        list(c) for c, _ in zip(combinations(IDENTICAL[0][1], 20), "abc", strict=False)
    ]
    with pytest.raises(gpumine.LimitError, match="--count, --closed, --maximal, --top"):
        mine()


def test_count_has_no_limit(backend):
    db = [(1, list(range(300))), (2, list(range(300))), (5, ["other"])]
    assert gpumine.periodic(db, period=1, min_ps=1, count=True, **backend) == 2**300 - 1


def test_maximal_looks_ahead(backend):
    """Each of 60 items is missing from one row, so 2**60 itemsets are closed and one is maximal."""
    db = [(time, [f"{item:02}" for item in range(60) if item != time]) for time in range(70)]
    assert [len(row["items"]) for row in gpumine.periodic(db, period=1, min_ps=5, maximal=True, **backend)] == [60]


def test_top_prunes():
    present = np.random.default_rng(0).random((3000, 80)) < 0.97
    db = gpumine.Database.from_matrix(present)
    best = rows(gpumine.periodic(db, period=1, top=100))
    assert best == rows(gpumine.periodic(db, period=1, min_ps=best[-1][2]))[:100]


def test_sparse_data_is_never_made_dense():
    db = gpumine.read([(time, ["a", time]) for time in range(200_000)])
    assert scores(gpumine.periodic(db, period=1, min_ps=1)) == {"a": 199_999}


def test_order_ignores_input_order_and_threads():
    random = np.random.default_rng(1)
    db = [(time // 2, np.flatnonzero(random.random(70) < 0.35).tolist()) for time in range(300)]
    found = rows(gpumine.periodic(db, period=3, min_ps=4, threads=1))
    assert len(found) > 10_000
    assert found == sorted(found, key=lambda row: (-row[2], len(row[0]), row[0]))
    assert found == rows(
        gpumine.periodic([(time, items[::-1]) for time, items in db[::-1]], period=3, min_ps=4, threads=4)
    )


@pytest.mark.parametrize(
    ("db", "options", "advice"),
    [
        ("1:a 2:a 3:a", {"min_ps": 9}, "highest period-support at this period is 2"),
        ("1:a 5:a 9:a", {}, "try --period 4"),
        ("1:a 2:b", {}, "no item occurs twice"),
        ("1:a 2:a", {"min_length": 2}, "other options"),
    ],
)
def test_an_empty_answer_says_what_would_find_something(db, options, advice):
    assert advice in gpumine.periodic(pairs(db), **{"period": 1, "min_ps": 1} | options).summary


def test_top_of_the_rare_ones_prunes():
    db = gpumine.Database.from_matrix(np.random.default_rng(0).random((400, 70)) < 0.9)
    best = rows(gpumine.periodic(db, period=1, top=5, rare_below=200))
    assert best == rows(gpumine.periodic(db, period=1, min_ps=199, rare_below=200, max_length=3))[:5] != []


def test_full_prunes(backend):
    """Of 2**50 itemsets with a high period-support, none has 40 periodic gaps in a row."""
    present = np.random.default_rng(0).random((3000, 50)) < 0.99
    present[::30] = False
    assert not gpumine.periodic(gpumine.Database.from_matrix(present), period=1, min_ps=40, full=True, **backend)


def test_full_keeps_the_one_spell_of_a_broken_item(backend):
    for seed in range(20):
        random = np.random.default_rng(seed)
        spells = [[item for item in "abcde" if random.random() < 0.6] for _ in range(5)]
        db = [(100 * n + t, spell) for n, spell in enumerate(spells) for t in range(random.integers(1, 90))]
        agrees(db, backend, period=1, min_ps=int(random.integers(1, 90)), **some_filters(random, db) | {"full": True})


@pytest.mark.parametrize("kind", [{}, {"closed": True}])
@pytest.mark.parametrize("backend", ["cpu", "cramped"], indirect=True)
def test_sparse_rows_of_every_length(backend, kind):
    """Rows are copied sixteen items at a time. Each item is in two rows, which share few others."""
    random = np.random.default_rng(0)
    lengths = random.choice([0, 1, 15, 16, 17, 32, 33], 300)
    items = np.split(random.permutation(lengths.sum()) // 2, np.cumsum(lengths)[:-1])
    db = [(time, sorted({f"i{item}" for item in held})) for time, held in enumerate(items)]
    assert not Root(ItemSupports(Problem(gpumine.read(db).transactions)), Query(1)).dense
    # The oracle can't list the subsets of long rows, so it gets what each two rows share, as two short ones.
    shared = [(time, set(a[1]) & set(b[1])) for a, b in combinations(db, 2) for time in (a[0], b[0])]
    expected = oracle.periodic([pair for pair in shared if pair[1]], period=200, **kind)
    assert rows(gpumine.periodic(db, period=200, min_ps=1, **kind, **backend)) == expected
    assert len(expected) > 1000


def test_very_long_rows():
    db = gpumine.read([(time, list(range(30_000))) for time in (1, 2)] + [(9, ["other"])])
    assert [len(row["items"]) for row in gpumine.periodic(db, period=1, min_ps=1, closed=True, device="cpu")] == [
        30_000
    ]
    assert [row["items"] for row in gpumine.periodic(db, period=1, top=3, device="cpu")] == [["0"], ["1"], ["10"]]
