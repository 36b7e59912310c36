"""Benchmarks. Run `python -m bench DATA_FOLDER [SECTION...]` from the repository root."""
