"""Formatting numbers and configs for display."""

from collections.abc import Mapping
from typing import Any


def format_number(value: Any) -> str:
    """Format a float with 5 significant digits, or in full from 1e5 to 1e15. None becomes a dash."""
    if value is None:
        return "–"  # noqa: RUF001
    if not isinstance(value, float):
        return str(value)
    if 1e5 <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.5g}"  # adding zero turns -0.0 into 0.0


def format_config(config: Mapping[str, Any]) -> str:
    """Format a config for display. Floats are rounded, so the text does not identify the config.

    Args:
        config: Values by parameter name.

    Returns:
        Text such as `alpha=0.25 mode=fast`.
    """
    return " ".join(f"{name}={format_number(value)}" for name, value in config.items())
