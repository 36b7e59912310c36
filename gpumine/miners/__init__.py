"""One module for each kind of pattern. A miner resolves thresholds, asks the engine, and names the answer."""
