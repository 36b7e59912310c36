"""Make the bundled samples. All the data in them is made up, by this script."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[1] / "gpumine" / "samples"
STATIONS = {
    "Airport": (0.09, 0.12),
    "Harbour": (-0.06, -0.09),
    "Hilltop": (0.11, -0.07),
    "Market": (0.0, 0.01),
    "Old Town": (0.02, -0.02),
    "Ring Road": (0.04, 0.06),
    "Shipyard": (-0.08, -0.04),
}


def save(name, text):
    (FOLDER / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def drifting(random, length, memory):
    """Noise of unit variance that changes over about `memory` steps."""
    smooth = np.convolve(random.normal(size=length + memory - 1), np.hanning(memory), "valid")
    return smooth / smooth.std()


def air(random):
    """Hourly fine dust: rush hours in town, fumes at the port, and spells of smog everywhere."""
    times = pd.date_range("2025-01-06", periods=24 * 120, freq="h")
    rush = np.isin(times.hour, [7, 8, 9, 17, 18]) * np.where(times.day_of_week < 5, 1, 0.2)
    smog, port = drifting(random, len(times), 150), drifting(random, len(times), 60)
    mix = {"Airport": (12, 0, 18), "Harbour": (0, 24, 10), "Hilltop": (0, 0, 14), "Market": (38, 0, 20)}
    mix |= {"Old Town": (28, 4, 22), "Ring Road": (45, 0, 17), "Shipyard": (0, 26, 11)}
    readings = {
        name: (46 + a * rush + b * port + c * smog + random.normal(0, 7, len(times))).clip(2).round().astype(int)
        for name, (a, b, c) in mix.items()
    }
    return pd.DataFrame(readings, pd.Index(times, name="time")).to_csv(date_format="%Y-%m-%d %H:%M")


def baskets(random):
    """A cafe's sales over half a year, in which iced tea comes in and soup goes out."""
    lines = []
    for day, date in enumerate(pd.date_range("2025-01-06", periods=182)):
        for minute in sorted(random.integers(8 * 60, 17 * 60, 40).tolist()):
            morning, lunch = minute < 11 * 60, 12 * 60 <= minute < 14 * 60
            chances = {"Coffee": 0.7 if morning else 0.3, "Tea": 0.15, "Cake": 0.3 * (minute > 14 * 60)}
            chances |= {"Sandwich": 0.6 * lunch, "Soup": lunch * (0.5 if day < 75 else 0.03)}
            chances["Iced tea"] = 0.25 if day >= 110 else 0.002
            items = [item for item, chance in chances.items() if random.random() < chance]
            items += ["Croissant"] * (morning and "Coffee" in items and random.random() < 0.6)
            items += ["Bread"] * ("Soup" in items and random.random() < 0.8)
            lines.append("\t".join([f"{date:%Y-%m-%d} {minute // 60:02}:{minute % 60:02}", *(items or ["Water"])]))
    return "\n".join(lines) + "\n"


def weather(random):
    """Eight years of days: damp cold winters with flu, and pollen in spring."""
    days = pd.date_range("2017-07-03", periods=8 * 364)
    winter = np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 15) / 365.25)
    spring = np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 125) / 365.25)
    columns = {
        "humidity": 70 + 11 * winter + 5 * drifting(random, len(days), 6),
        "temperature": 11 - 9 * winter + 3 * drifting(random, len(days), 7),
        "flu_cases": 40 * np.exp(1.6 * np.roll(winter, 14) + 0.45 * drifting(random, len(days), 5)),
        "pollen": 20 * np.exp(1.5 * spring + 0.5 * drifting(random, len(days), 5)),
    }
    return pd.DataFrame(columns, pd.Index(days, name="date")).round(1).to_csv()


if __name__ == "__main__":
    save("air.csv", air(np.random.default_rng(1)))
    save("baskets.tsv", baskets(np.random.default_rng(2)))
    save("weather.csv", weather(np.random.default_rng(3)))
    rows = (f"{name},{50 + north:.2f},{8 + east:.2f}\n" for name, (north, east) in STATIONS.items())
    save("stations.csv", "station,latitude,longitude\n" + "".join(rows))
