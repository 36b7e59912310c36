"""Frequent itemset mining in the manner of Eclat and LCM, with measures on each itemset's occurrences."""
