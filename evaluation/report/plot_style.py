"""The style of all plots, and their encoding for a page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colorblind-safe palette.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GRAY = "#6b7280"
FIGURE_INCHES = (4.6, 3.2)
MAX_LABEL_LENGTH = 22
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evenhand",
    "text.parse_math": False,  # A label may have dollar signs.
}


@contextmanager
def use_plot_style() -> Iterator[None]:
    """Apply `STYLE` to the figures that are drawn within the context."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        yield


def render_figure[T](plot: Callable[[Axes, T], None], data: T) -> Figure:
    """Return a new figure on whose axes `plot` has drawn `data`."""
    figure = Figure(FIGURE_INCHES)
    plot(figure.subplots(), data)
    return figure


def truncate_label(label: str) -> str:
    """Return the printable characters of `label`, truncated to `MAX_LABEL_LENGTH`."""
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1] + "\u2026"


def encode_data_url(figure: Figure) -> str:
    """Encode `figure` as an SVG data URL. In an `img`, browsers run no script in it."""
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
    )
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
