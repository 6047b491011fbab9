"""Planning, running and analysing a comparison of tuners."""
