"""Files and frames in, a Database out: `whole.py` reads all of its input, and `streaming/` a block at a time."""
