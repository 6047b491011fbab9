"""Running targets, functions and external tools in supervised processes."""
