"""The common style of all figures, whichever plugin draws them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

#: Okabe and Ito's palette, whose colours are distinguishable with colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B6B6B", "#000000")
GREY = "#8A8F98"


@contextmanager
def canvas(width: float = 8.0, height: float = 3.5) -> Iterator[Figure]:
    """Create a matplotlib figure in the style of the report.

    The style applies only inside the `with` block, so draw the figure and pass it to `Figure.of` there.

    Args:
        width: The width in inches.
        height: The height in inches.

    Yields:
        An empty figure with constrained layout.
    """
    style: Any = {
        "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),  # type: ignore[attr-defined]
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "font.size": 9,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "savefig.dpi": 150,
        "text.parse_math": False,  # a $ in a user's name is a dollar sign
        "axes.formatter.use_mathtext": False,
    }
    with matplotlib.rc_context(style):
        yield Figure(figsize=(width, height), layout="constrained")


def shorten_label(label: object, length: int = 28) -> str:
    """Shorten a label for an axis or a legend, with an ellipsis in its middle.

    Args:
        label: The label; it is converted to a string.
        length: The maximum number of characters.

    Returns:
        The label, unchanged if it is short enough.
    """
    text = str(label)
    return text if len(text) <= length else f"{text[: length // 2 - 1]}…{text[-(length // 2) :]}"
