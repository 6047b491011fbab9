"""The built-in tuners, one module or package each."""
