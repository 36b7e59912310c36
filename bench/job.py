"""One timed job in a process of its own, so that it can be of any version and built for any processor."""

import json
import sys

import numpy as np

import gpumine
from bench.harness import mine, timed

if __name__ == "__main__":
    path, miner, options = json.loads(sys.argv[1])
    with np.load(path) as stored:
        db = gpumine.Database.from_matrix(stored["present"], stored["times"])
    print(json.dumps(timed(lambda: mine(db, miner, options | {"threads": 1}, "cpu"))))
