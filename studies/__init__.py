"""The experiments of the papers, written against the public API."""
