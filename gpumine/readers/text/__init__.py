"""Lines of text as tables or baskets."""
