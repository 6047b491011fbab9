"""The tour type and the result that every TSP solver returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Tour = NDArray[np.uint16]


class SearchResult(NamedTuple):
    tour: Tour  # the shortest tour found
    length: float
    tour_count: int  # tours evaluated in the run
