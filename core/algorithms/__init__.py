"""Building blocks of tuners: racing, capping, successive halving and the surrogate."""
