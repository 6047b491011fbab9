"""The unscrambled Sobol sequence of `scipy.stats.qmc`, as integers.

Importing `scipy.stats` takes longer than a short tuning, and about 35 MB. So the generator matrix that small designs
need is derived from it once, and cached in the user's state directory.
"""

import json
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import qmc

from tunery.core.errors import StorageError
lazy from tunery.core.io.files import get_state_directory, open_atomic

_CACHED_BITS = 12
_CACHED_DIMENSIONS = 256


def compute_sobol_strata(bits: int, dimensions: int) -> NDArray[np.int64]:
    """Return the first 2^bits points of the sequence times 2^bits, with shape (2^bits, dimensions)."""
    if bits > _CACHED_BITS or dimensions > _CACHED_DIMENSIONS:
        return _draw_strata(bits, dimensions)
    strata = np.zeros((1, dimensions), dtype=np.int64)
    for direction in _load_directions()[:bits, :dimensions] >> (_CACHED_BITS - bits):
        # In Gray code order, the second half mirrors the first, shifted by one direction vector.
        strata = np.vstack([strata, strata[::-1] ^ direction])
    return strata


def _draw_strata(bits: int, dimensions: int) -> NDArray[np.int64]:
    return np.asarray(qmc.Sobol(dimensions, scramble=False).random_base2(bits) * 2**bits, dtype=np.int64)


def _load_directions() -> NDArray[np.int64]:
    """Return the direction vectors, with shape (_CACHED_BITS, _CACHED_DIMENSIONS)."""
    path = get_state_directory() / "sobol-directions.json"
    with suppress(OSError, ValueError):
        return np.array(json.loads(path.read_bytes()), dtype=np.int64).reshape(
            _CACHED_BITS, _CACHED_DIMENSIONS
        )
    strata, indices = _draw_strata(_CACHED_BITS, _CACHED_DIMENSIONS), 2 ** np.arange(_CACHED_BITS)
    directions: NDArray[np.int64] = strata[indices] ^ strata[indices - 1]
    with suppress(OSError, StorageError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic(path) as file:
            json.dump(directions.tolist(), file)
    return directions
