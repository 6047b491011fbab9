"""Stored results, as objects and as tables."""
