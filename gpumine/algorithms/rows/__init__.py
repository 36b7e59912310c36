"""The rows that searches give: holding, counting and ranking them."""
