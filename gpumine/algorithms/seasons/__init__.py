"""Seasonal temporal patterns, grown by joining siblings."""
