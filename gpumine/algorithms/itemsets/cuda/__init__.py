"""The itemset search on a GPU, a batch of a level at a time."""
