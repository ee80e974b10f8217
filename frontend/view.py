"""What the reader has chosen: each control's value, by the control's id.

`assets/address.js` keeps the values in the page's address. They come from the browser or from an
old link, so each is checked against what is on offer, and falls back to the default.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from dash import Dash, Input, Output, State

T = TypeVar("T")
D = TypeVar("D")

WHILE_BUSY = [(Output("busy", "hidden"), False, True)]
"""For `running`, in callbacks that the reader waits for."""


@dataclass(frozen=True)
class View:
    values: Mapping[str, Any]

    @classmethod
    def sent(cls, values: object) -> "View":
        return cls(values if isinstance(values, dict) else {})

    def one_of(self, control: str, offered: Iterable[T], default: D) -> T | D:
        value = self.values.get(control)
        return next((each for each in offered if each == value), default)

    def choice(self, control: str, offered: Collection[T]) -> T:
        """The first on offer is the default."""
        return self.one_of(control, offered, next(iter(offered)))

    def some_of(self, control: str, offered: Iterable[T], default: Iterable[T] = ()) -> list[T]:
        value = self.values.get(control)
        return [each for each in offered if each in value] if type(value) is list else [*default]


def follow(
    app: Dash,
    controls: Sequence[str],
    outputs: Sequence[str],
    draw: Callable[[View], Any],
    *,
    also: Sequence[Input] = (),
    states: Sequence[str] = (),
    at_once: bool = True,
) -> None:
    """Fill the `outputs`, each written as id.property, whenever one of these controls changes.

    The `states` are controls that are read without being followed.
    """

    def respond(*values: object) -> Any:
        *given, remembered = values[len(also) :]
        current = dict(zip([*controls, *states], given, strict=True))
        return draw(View({**View.sent(remembered).values, **current}))

    app.callback(
        [Output(name, part) for name, part in (each.split(".") for each in outputs)],
        *also,
        *(Input(control, "value", allow_optional=True) for control in controls),
        *(State(control, "value") for control in states),
        State("view", "data"),
        running=WHILE_BUSY,
        prevent_initial_call=not at_once,
    )(respond)
