import gzip
import io
import re
from datetime import datetime

import numpy as np
import pytest
import scipy.sparse
from support import scores, write

import gpumine

CLEAN = [(1, ["a", "b"]), (2, []), (4, ["b"])]


@pytest.mark.parametrize(
    "text",
    [
        "1\ta\tb\n2\n4\tb\n",
        "1,a,b\n2,,\n,,\n4,b,",
        "1; a ;b\r\n2\r\n\r\n4;b\r\n",
        " 1  a b \n2 \n\n4 b\n",
        "1 a b\t\n2\n4 b\n",
        "# a comment\n1 a b\n2\n4 b\n",
        "1\ta\tb\r2\r4\tb\r",
        '"1","a","b"\n"2",""\n"4","b"\n',
        "4\tb\n1\tb\ta\ta\n2\n",
        "\ufeff1\ta\tb\n2\n4\tb\n",
        gzip.compress(b"1\ta\tb\n2\n4\tb\n", mtime=0),
        "@CONVERTED_FROM_TEXT\n@ITEM=7=a\n@ITEM=8=b\n7 8|1\n|2\n8 | 4",
    ],
)
def test_spellings_of_one_file(tmp_path, text):
    assert list(gpumine.read(write(tmp_path, text))) == CLEAN


def test_sources(tmp_path):
    first, second = write(tmp_path, "4\tb\n", "one.tsv"), write(tmp_path, "1\ta\tb\n2\n", "two.tsv")
    for source in (
        [first, str(second)],
        str(tmp_path / "*.tsv"),
        io.StringIO("1 a b\n2\n4 b"),
        io.BytesIO(b"1 a b\n2\n4 b"),
    ):
        assert list(gpumine.read(source)) == CLEAN


def test_items_stay_as_typed(tmp_path):
    names = ["007", "7", "7.0", "NA", "café au lait", "a rather long name 1", "a rather long name 2", "x,y", '5" nail']
    assert gpumine.read(write(tmp_path, "1\t" + "\t".join(names))).items == sorted(names)
    assert gpumine.read(write(tmp_path, '1,"x,y","5"" nail"')).items == ['5" nail', "x,y"]


def test_many_distinct_items(tmp_path):
    db = gpumine.read(write(tmp_path, "".join(f"{row}\titem number {row}\t{row % 7}\n" for row in range(9000))))
    assert len(db.items) == 9007
    assert db.occurrences(["item number 8999", "4"]) == [8999]


def test_first_field(tmp_path):
    def times(text, **options):
        return gpumine.read(write(tmp_path, text), **options).times

    assert times("1 5\n3 5\n3 6\n") == [1, 3, 3]
    assert times("0,5;a\n1,25;b\n") == [0.5, 1.25]
    assert times("2024-01-02 08:00 a b\n2024-01-01 09:30 a\n") == [datetime(2024, 1, 1, 9, 30), datetime(2024, 1, 2, 8)]
    for line in ("01/13/2024 03:00 PM a", "2024-01-13,15:00,a", "Jan 13 2024 15:00 a", '"2024-01-13";"15:00";a'):
        assert list(gpumine.read(write(tmp_path, line))) == [(datetime(2024, 1, 13, 15), ["a"])]
    assert times("5 1\n2 1\n", time="first") == [2, 5]
    assert times("5 1\n2 1\n", time="row") == [1, 2]
    words = gpumine.read(write(tmp_path, "milk bread\nmilk\n"))
    assert list(words) == [(1, ["bread", "milk"]), (2, ["milk"])]
    assert "rows are numbered" in gpumine.periodic(words, period=1, min_ps=1).summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("5 1\n2 1\n", "--time row.*--time first"),
        ("1 2\n1 3\n1 4\n1 5\n2 6\n", "--time row.*--time first"),
        ("1\ta\n\n2x\tb\n3\tc\n", "line 3: the timestamp '2x'"),
        ("1\ta\n\tb\n", "line 2: the timestamp is missing"),
        ("2024-01-01\ta\n2024-02-30\ta\n", "line 2: the timestamp '2024-02-30'"),
        ("when,what\n1,a\n2,b\n", "table with the columns when, what"),
        ("city,date\nRome,2024-01-01\nOslo,2024-01-02\n", "table with the columns city, date"),
        ("1 a b\n2 a b\n3 a c,d\n", "line 3 has the separator ','"),
        ("My log\n1 a b\n2 a b\n", "'My log' has no timestamp"),
        ("7 2024-01-11 a\n" * 3, "table with dates in column 2"),
        ("1e40\ta\n0.5\ta\n", "64 bits"),
        (b"\x00\x01\x02\xff\x81", "isn't UTF-8 text"),
        (gzip.compress(b"1\ta\n" * 99, mtime=0)[:-9], "can't read"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(gpumine.GpumineError, match=message):
        gpumine.read(write(tmp_path, text))


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(gpumine.InputError, match=r"nowhere\.tsv: No such file"):
        gpumine.read(tmp_path / "nowhere.tsv")
    with pytest.raises(gpumine.InputError, match="is a folder"):
        gpumine.read(tmp_path)


def test_pairs():
    assert list(gpumine.read(iter([(4, {"b"}), (1, ("b", "a")), (2, None)]))) == CLEAN
    assert scores(gpumine.periodic([(1, ["a", np.nan]), (2, ["a", float("nan"), None])], period=1, min_ps=1)) == {
        "a": 1
    }
    assert gpumine.read([(1, [7, 8.0]), (2, ["7"])]).items == ["7", "8"]
    assert gpumine.read([["a", "b"], ["c"]], time="row").times == [1, 2]
    for wrong, message in (
        ([], "no transactions"),
        ([(1, "bread")], "give a list"),
        ([(None, ["a"])], "row 1.*missing"),
        ([[1, 2, 3]], "pair"),
        (7, "not int"),
    ):
        with pytest.raises(gpumine.InputError, match=message):
            gpumine.read(wrong)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, scipy.sparse.csc_array, lambda m: m.astype(bool)])
def test_matrices(form):
    matrix = form(np.array([[1, 0], [1, 1], [0, 0]]))
    assert list(gpumine.Database.from_matrix(matrix, [4, 1, 2], ["b", "a"])) == CLEAN
    assert list(gpumine.Database.from_matrix(matrix)) == [(1, ["0"]), (2, ["0", "1"]), (3, [])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[2, 0]],), "quantity"),
        (([1, 0],), "matrix"),
        (([[1, 0]], [1, 2]), "2 times"),
        (([[1, 0]], None, "aa"), "1 distinct"),
    ],
)
def test_bad_matrices(arguments, message):
    with pytest.raises(gpumine.InputError, match=message):
        gpumine.Database.from_matrix(*arguments)


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#VALUE!", "#NAME?"])
@pytest.mark.parametrize("place", [0, 2])
def test_a_spreadsheets_error_starts_no_comment(tmp_path, error, place):
    lines = ["1\ta\tb", "2\ta", "3\tb", "4\ta\tb\tc"]
    lines.insert(place, f"{error}\ta")
    with pytest.raises(gpumine.GpumineError, match=re.escape(error)):
        gpumine.read(write(tmp_path, "\n".join(lines)))


def test_a_title_above_baskets_can_be_skipped(tmp_path):
    path = write(tmp_path, "Till report\t\t\n\n1\ta\tb\n2\ta\n")
    with pytest.raises(gpumine.InputError, match="baskets under a title, give --header 2"):
        gpumine.read(path)
    assert list(gpumine.read(path, header=2)) == [(1, ["a", "b"]), (2, ["a"])]
