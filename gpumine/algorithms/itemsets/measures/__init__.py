"""What is measured on an itemset's occurrences, beyond its support."""
