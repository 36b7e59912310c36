from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from support import pairs, scores

import gpumine

NUMBERED = pairs("1:a 2:a 4:a")
DATED = [(datetime(2024, 1, 1) + timedelta(minutes=minutes), ["a"]) for minutes in (0, 90, 181)]


@pytest.mark.parametrize("times", [(0.1, 0.2, 0.3), ("0.1", "0.2", "0.30"), tuple(map(Decimal, ("1e-1", ".2", "0.3")))])
def test_decimals_are_exact(times):
    db = [(time, ["a"]) for time in times]
    assert scores(gpumine.periodic(db, period=0.1, min_ps=1)) == {"a": 2}
    assert scores(gpumine.periodic(db, period="0.09999999999999999999", min_ps=1)) == {}


def test_large_integers_are_exact():
    db = [(2**62 + gap, ["a"]) for gap in (0, 1, 3)]
    assert scores(gpumine.periodic(db, period=1, min_ps=1)) == {"a": 1}
    assert scores(gpumine.periodic(db, period=10**30, min_ps=1)) == {"a": 2}


@pytest.mark.parametrize(
    "period",
    [
        "90min",
        "1.5h",
        "1h30min",
        "5400 s",
        "1.5 Hours",
        timedelta(hours=1.5),
        pd.Timedelta("90min"),
        np.timedelta64(90, "m"),
        "50%",
    ],
)
def test_spellings_of_a_duration(period):
    assert scores(gpumine.periodic(DATED, period=period, min_ps=1)) == {"a": 1}


def test_summary_says_what_thresholds_came_to():
    assert "period 50% = 1.5, min_ps 51% = 2" in gpumine.periodic(NUMBERED, period="50%", min_ps="51%").summary


@pytest.mark.parametrize(
    ("db", "options", "message"),
    [
        (NUMBERED, {"min_ps": 0}, "at least 1"),
        (NUMBERED, {"min_ps": "0%"}, "above 0"),
        (NUMBERED, {"min_ps": 0.05}, r"did you mean 5%\?"),
        (NUMBERED, {"min_ps": 2.5}, "whole number"),
        (NUMBERED, {"min_ps": "101%"}, "over 100%"),
        (NUMBERED, {"min_ps": "2h"}, "not a duration"),
        (NUMBERED, {"min_ps": True}, "expected a number"),
        (NUMBERED, {"min_ps": None}, "--min-ps is needed"),
        (NUMBERED, {"min_ps": None, "top": 3, "maximal": True}, "with --maximal"),
        (NUMBERED, {"period": -1}, "negative"),
        (NUMBERED, {"period": float("nan")}, "expected a number"),
        (NUMBERED, {"period": "1e999999999"}, "expected a number"),
        (NUMBERED, {"period": "2h"}, "plain number"),
        (DATED, {"period": 2}, "give a unit"),
        (DATED, {"period": "2m"}, "min for minutes"),
        (DATED, {"period": "1mo"}, "vary in length"),
        (NUMBERED, {"rare_below": 1}, "no pattern can be"),
        (NUMBERED, {"min_length": 3, "max_length": 2}, "more than --max-length"),
        (NUMBERED, {"containing": ["A"]}, "did you mean 'a'"),
        (NUMBERED, {"top": 0}, "at least 1"),
        (NUMBERED, {"threads": 0}, "at least 1"),
        (NUMBERED, {"device": "tpu"}, "auto, cpu or cuda"),
        (NUMBERED, {"above": 3}, "pass it to gpumine.read"),
    ],
)
def test_nothing_is_guessed(db, options, message):
    with pytest.raises(gpumine.OptionError, match=message):
        gpumine.periodic(db, **{"period": 1, "min_ps": 1} | options)
