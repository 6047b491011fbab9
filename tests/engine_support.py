"""Problems that the engine's tests share."""

from support import bowl

TIMED = {"instances": range(4), "cutoff": 5.0}


def make_point(x, y=0.0):
    return {"x": x, "y": y}


def fail_near_optimum(x, y, instance, seed):
    """The best region fails on the instance that costs most."""
    if abs(x - 1) < 2 and instance == 3:
        raise ValueError("diverged")
    return bowl(x, y, instance, seed)
