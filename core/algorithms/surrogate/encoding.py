"""The encoding of points as the inputs of a model.

    u   a numeric or ordinal parameter in [0, 1]; c = u - 1/2
    h   the centred one-hot code of a categorical parameter, scaled so that two values are at distance 1

    coordinates       c or h                                                  (points, coordinates)
    basis functions   2 c,  6 c² - 1/2,  (3 / m) cos(π m u) for m = 3..10;    (points, basis functions)
                      or h

All of them are 0 for an inactive parameter.
"""

from typing import NamedTuple

import numpy as np

from tunery.core.space import Categorical, Space
from tunery.core.stats.ranking import Floats, Indices

#: A categorical parameter with more values gets random codes of this length, which are nearly equidistant.
_MAX_CODE_LENGTH = 32
_COSINE_FREQUENCIES = np.arange(3, 11)


class EncodedConfigs(NamedTuple):
    """The inputs of a model, with a row per config.

    Attributes:
        coordinates: The inputs for distances. Two values of a categorical parameter are at distance 1, as
            the ends of a range are.
        basis_functions: Functions of one parameter each, whose linear combinations are main effects.
    """

    coordinates: Floats
    basis_functions: Floats

    def select_rows(self, rows: Indices) -> EncodedConfigs:
        """Return the inputs of some of the configs.

        Args:
            rows: The row indices.
        """
        return EncodedConfigs(self.coordinates[rows], self.basis_functions[rows])


class Encoding:
    """Encodes the tunable parameters of a space. An inactive one lies at the centre of its domain.

    The encoding numbers the ordered parameters first, and then the categorical ones.

    Args:
        space: The space whose points are encoded.

    Attributes:
        space_indices: The index in the space of each encoded parameter.
        parameter_count: The number of encoded parameters.
        ordered_count: The number of those that are numeric or ordinal.
        coordinate_parameters: The encoded parameter to which each coordinate belongs.
        basis_parameters: The encoded parameter to which each basis function belongs.
        is_cosine: Whether each basis function is a cosine.
    """

    def __init__(self, space: Space) -> None:
        tunable_indices = [index for index, parameter in enumerate(space) if parameter.size > 1]
        self._codes = {
            index: _build_categorical_codes(int(space.parameters[index].size))
            for index in tunable_indices
            if isinstance(space.parameters[index], Categorical)
        }
        ordered_indices = [index for index in tunable_indices if index not in self._codes]
        self._ordered_indices = np.array(ordered_indices, dtype=np.intp)
        self.space_indices = [*ordered_indices, *self._codes]
        self.parameter_count = len(tunable_indices)
        self.ordered_count = len(ordered_indices)
        ordered = np.arange(self.ordered_count)
        code_lengths = np.array([codes.shape[1] for codes in self._codes.values()], dtype=np.intp)
        categorical = np.repeat(np.arange(self.ordered_count, self.parameter_count), code_lengths)
        self.coordinate_parameters = np.concatenate([ordered, categorical])
        self.basis_parameters = np.concatenate(
            [ordered, ordered, categorical, np.repeat(ordered, len(_COSINE_FREQUENCIES))]
        )
        self.is_cosine = np.arange(len(self.basis_parameters)) >= 2 * len(ordered) + len(categorical)

    def encode_points(self, points: Floats) -> EncodedConfigs:
        """Return the model inputs for points of the unit cube.

        Args:
            points: A row per config, with NaN for an inactive parameter.
        """
        ordered = points[:, self._ordered_indices]
        is_active = ~np.isnan(ordered)
        centered = np.where(is_active, ordered - 0.5, 0.0)
        categorical = [
            codes[np.nan_to_num(points[:, index] * (len(codes) - 1), nan=-1).astype(np.intp)]
            for index, codes in self._codes.items()
        ]
        angles = ((centered + 0.5)[:, :, None] * (np.pi * _COSINE_FREQUENCIES)).astype(np.float32)
        cosines = np.cos(angles) * (is_active[:, :, None] * (3 / _COSINE_FREQUENCIES))
        quadratic = is_active * (6 * centered**2 - 0.5)
        return EncodedConfigs(
            np.hstack([centered, *categorical]),
            np.hstack([2 * centered, quadratic, *categorical, cosines.reshape(len(points), -1)]),
        )


def _build_categorical_codes(value_count: int) -> Floats:
    """Return a row for each value, and a last row of zeros for an inactive parameter."""
    if value_count <= _MAX_CODE_LENGTH:
        codes = np.eye(value_count) - 1 / value_count
    else:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (value_count, _MAX_CODE_LENGTH))
        codes = signs / _MAX_CODE_LENGTH**0.5
    return np.vstack([codes / 2**0.5, np.zeros(codes.shape[1])])
