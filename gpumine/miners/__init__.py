"""One module for each kind of pattern. A miner resolves thresholds, poses a problem, and names the answer."""

# Each is a function in the module of its name, and a command. The command's help shows the example.
MINERS = {
    "periodic": "sample:air --above 75 --period 1h --min-ps 5%",
    "frequent": "sample:baskets --min-support 1% --max-gap 1w",
    "recurring": "sample:air --above 75 --period 1h --min-duration 2d --distinct",
    "rules": "sample:baskets --min-support 15",
    "stream": "sample:air --above 75 --window 30d --batch 7d --period 1h --min-ps 100 --maximal --changes",
    "periods": "sample:air",
    "cycles": "sample:baskets --resample 1h --period 1d --min-support 80% --max-length 1",
    "seasonal": "sample:weather --bins 3 --every 1y --top 10",
    "transitional": "sample:baskets --min-support 2% --min-change 60%",
}
