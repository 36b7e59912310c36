import itertools
import warnings

import pandas as pd
import pytest
from support import write

import gpumine
from gpumine.results.sweep import Sweep

matplotlib = pytest.importorskip("matplotlib")

NAMES = ["$5 or $6", "a < b", "_under", "北京", "Москва", "long " * 40]


def drawn(figure, folder):
    """Render a figure, and give its texts once they are known not to collide or leave the page."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # such as a missing glyph, or a layout that doesn't fit
        warnings.simplefilter("ignore", DeprecationWarning)
        shown = []
        for text in figure.findobj(matplotlib.text.Text):
            text.draw = lambda renderer, text=text: (shown.append(text), type(text).draw(text, renderer))
        figure.savefig(folder / "figure.png")
    texts = [text for text in dict.fromkeys(shown) if text.get_text() and text.get_visible()]
    boxes = [matplotlib.text.Text.get_window_extent(text) for text in texts]
    for (a, one), (b, two) in itertools.combinations(zip(texts, boxes, strict=True), 2):
        assert not one.padded(-1).overlaps(two.padded(-1)), (a, b)
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in (box.p0, box.p1))
    return "\n".join(text.get_text() for text in texts)


def test_every_kind_of_result(tmp_path):
    air, weather = gpumine.read("sample:air", above=75), gpumine.read("sample:weather", bins=3)
    periodic = gpumine.periodic(air, period="1h", min_ps="5%")
    track = pd.DataFrame(
        {"n": [50, 50.1, 50.2] * 9, "e": [8, 8.3, 8.1] * 9}, pd.date_range("2025", periods=27, freq="8h")
    )
    runs = [
        {
            "miner": "periodic",
            "data": "x",
            "min_ps": f"{p}%",
            "threads": t,
            "status": "ok",
            "patterns": 10**p,
            "mine_seconds": p / t,
            "peak_host_bytes": 10**8,
        }
        for p in (1, 2, 3)
        for t in (1, 2)
    ]
    for figure, expected in (
        (periodic.plot(), "Harbour + Shipyard"),
        (periodic.plot(locations="sample:stations"), "latitude"),
        (
            list(gpumine.stream(air, window="30d", batch="30d", period="1h", min_ps=5, changes=True))[1].plot(),
            "periodic run",
        ),
        (gpumine.periods(air).plot(), "24\n1d"),
        (gpumine.cycles(air, period="1w", min_support="60%", max_length=1).plot(), "Tue 00:00"),
        (gpumine.cycles(gpumine.read(track, lat="n", lon="e", grid=4), period="1d", min_support=5).plot(), "longitude"),
        (
            gpumine.seasonal(
                weather, granule="1w", max_period=2, min_density=6, min_seasons=5, distance="30:50"
            ).plot(),
            "2020",
        ),
        (
            gpumine.transitional("sample:baskets", min_support="2%", min_change="60%").plot(),
            "Iced tea",
        ),
        (Sweep(runs, ["min_ps", "threads"]).plot(), "threads=2"),
    ):
        assert expected in drawn(figure, tmp_path)


def test_awkward_names(tmp_path):
    found = gpumine.periodic([(time, NAMES) for time in (1, 2, 5)], period=1, min_ps=1)
    assert "Москва" in drawn(found.plot(), tmp_path)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        found.plot().savefig(tmp_path / "figure.svg")
    assert all(name in (tmp_path / "figure.svg").read_text() for name in (">$5 or $6<", ">a &lt; b<", ">_under<"))


def test_none_and_millions(tmp_path):
    assert drawn(gpumine.periodic([(1, ["a"])], period=1, min_ps=1).plot(), tmp_path) == "No patterns were found"
    assert "No period stands out" in drawn(gpumine.periods("abcbbacbca").plot(), tmp_path)
    assert "12 strongest of 16,777,215" in drawn(
        gpumine.periodic([(t, list(range(24))) for t in (1, 2)], period=1, min_ps=1).plot(), tmp_path
    )


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".svg", b"<?xml"), (".PDF", b"%PDF")])
def test_formats(tmp_path, suffix, start):
    gpumine.periods("abc" * 20, plot=tmp_path / f"plot{suffix}")
    assert (tmp_path / f"plot{suffix}").read_bytes().startswith(start)


def test_refusals(tmp_path):
    found = gpumine.periodic([(1, ["a"]), (2, ["a"])], period=1, min_ps=1)
    with pytest.raises(gpumine.OptionError, match=r"\.png"):
        gpumine.periods("abc" * 20, plot=tmp_path / "plot.doc")
    with pytest.raises(gpumine.InputError, match="none of a"):
        found.plot(locations="sample:stations")
    with pytest.raises(gpumine.InputError, match="needs the columns"):
        found.plot(locations=write(tmp_path, "item,x,y\na,1,2\n"))
