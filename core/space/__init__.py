"""Parameter spaces: parameter types, conditions, forbidden clauses and sampling."""

from tunery.core.space.parameters import Categorical, Choice, Integer, Numeric, Ordinal, Parameter, Real
from tunery.core.space.space import Space

__all__ = ["Categorical", "Choice", "Integer", "Numeric", "Ordinal", "Parameter", "Real", "Space"]
