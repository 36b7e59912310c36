"""The itemset search in Numba, depth-first."""
