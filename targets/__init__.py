"""The built-in targets, one module or package each."""
