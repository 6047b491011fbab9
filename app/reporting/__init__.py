"""Reports, progress displays and table writers."""
