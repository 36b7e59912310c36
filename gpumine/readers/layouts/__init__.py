"""From columns to transactions, for each layout."""
