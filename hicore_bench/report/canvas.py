"""What all figures share: their style, their panels and their files."""

import io
from contextlib import AbstractContextManager
from math import ceil
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 9.0  # inches
# Paul Tol's colours, which colour-blind readers can tell apart. After them, the line's dashes change.
_COLOURS = ("#0077BB", "#EE7733", "#009988", "#CC3311", "#33BBEE", "#EE3377", "#332288", "#999933")
_DASHES = ("-", "--", ":", "-.")
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's name is never read as TeX
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def house_style() -> AbstractContextManager[None]:
    return rc_context(_STYLE)


def line_style(number: int) -> dict[str, str]:
    turn, colour = divmod(number, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def panels(count: int, columns: int, height: float, width: float = WIDTH, **sharing: bool) -> tuple[Figure, list[Axes]]:
    """`height` is that of a row."""
    rows = ceil(count / columns)
    figure = Figure((width, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing).ravel().tolist()  # type: ignore[call-overload]
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def picture(figure: Figure, kind: str) -> bytes:
    """A `png` or a `pdf`."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=150, metadata={"CreationDate": None} if kind == "pdf" else None)
    return file.getvalue()
