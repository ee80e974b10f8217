"""The look of every figure. Colours are those of the stylesheet, and safe for colour-blind eyes."""

import html
from typing import Any

from plotly.colors import make_colorscale, sequential

Trace = dict[str, Any]
"""Figures are plain dictionaries: plotly's classes take longer to check one than to compute it."""

INK, MUTED, LINE, GREY = "#1e2a30", "#5a676e", "#e9e7e1", "#8b9499"
ACCENT, SUBJECT, MOMENTA = "#17607a", "#e08214", "#882255"
OBJECT_COLOURS = ("#5b9db5", "#9a8fd0", "#6db894", "#cc8fae", "#b5b56a", "#8f9ba3", "#4b6cb0")
MAGNITUDE_SCALE = make_colorscale(sequential.Viridis)

LAYOUT = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": MUTED},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
    "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
    "modebar": {"bgcolor": "rgba(255,255,255,0)", "color": GREY, "activecolor": ACCENT},
    "showlegend": False,
}
AXIS = {"gridcolor": LINE, "zeroline": False, "automargin": True}
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "showTips": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"filename": "anatlas", "scale": 2},
}


def object_colour(number: int) -> str:
    return OBJECT_COLOURS[number % len(OBJECT_COLOURS)]


def plain(text: str) -> str:
    """Users' text for a figure, where plotly would otherwise act on tags and links."""
    return html.escape(text, quote=False)


def figures(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    return f"{float(f'{value:.3g}'):,g}"
