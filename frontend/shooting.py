"""A shape shot along a geodesic, as a morph whose slider is time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from dash.development.base_component import Component

from compute.deformation.shots import Shot
from frontend.morph import Morph, movement
from frontend.scene import Player
from frontend.theme import figures
from frontend.view import View
from frontend.widgets import radio

READINGS = 201
COLOURS = {"movement": "Distance moved", "none": "Nothing"}


def colour_control(tab: str, view: View) -> Component:
    return radio(f"{tab}-colour", "Colour by", COLOURS, view)


def shot_morph(
    tab: str, view: View, shot: Shot, unit: str, value: Callable[[float], float] = float
) -> Morph:
    """`value` turns the shot's own time into what the slider reads, in this `unit`."""
    values = [value(time) for time in np.linspace(*shot.span, READINGS)]
    first, last = (figures(values[end], 4) for end in (0, -1))
    player = Player(first, last, readings=[f"{unit} {figures(each, 4)}" for each in values])
    start, end = np.multiply.outer(shot.span, shot.momenta)
    morph = Morph(shot, tab, start, end, player)
    if view.choice(f"{tab}-colour", COLOURS) == "none":
        return morph
    paint = movement(shot, start, end, "Distance moved (data units)")
    return replace(morph, paint=paint, maps={"movement": paint.values})
