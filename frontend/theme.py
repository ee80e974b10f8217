"""The look of every figure. Colours are those of the stylesheet, and safe for colour-blind eyes."""

import html
from typing import Any

from plotly.colors import make_colorscale, sequential

Trace = dict[str, Any]
"""Figures are plain dictionaries: plotly's classes take longer to check one than to compute it."""

INK, MUTED, LINE, GRID, GREY = "#1e2a30", "#5a676e", "#e9e7e1", "#d0d6d9", "#8b9499"
ACCENT, SUBJECT, MOMENTA = "#17607a", "#e08214", "#882255"
OBJECT_COLOURS = ("#5b9db5", "#9a8fd0", "#6db894", "#cc8fae", "#b5b56a", "#8f9ba3", "#4b6cb0")
GROUP_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
"""After Okabe and Ito."""
GROUP_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "triangle-down")
MAGNITUDE_SCALE = make_colorscale(sequential.Viridis)
SIGNED_COLOURS = ("#2166ac", "#7fb2d3", "#cfd0cf", "#ea9678", "#b2182b")
SIGNED_SCALE, ONE_SIDED_SCALE = map(make_colorscale, (SIGNED_COLOURS, SIGNED_COLOURS[2:]))
FAINT_SCALE = make_colorscale(["#ffffff", "#d5dadd"])
GLOW_SCALE = make_colorscale(["#ffffff", *sequential.YlOrBr[1:-1]])

LAYOUT: dict[str, Any] = {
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


def group_colour(number: int) -> str:
    return GROUP_COLOURS[number % len(GROUP_COLOURS)]


def plain(text: str) -> str:
    """Users' text for a figure, where plotly would otherwise act on tags and links."""
    return html.escape(text, quote=False)


def figures(value: float, digits: int = 3) -> str:
    """So many significant digits, with no exponent for everyday sizes."""
    return f"{rounded(value, digits):,g}"


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
