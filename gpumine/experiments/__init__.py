"""Generated data, and sweeps of a miner over it."""
