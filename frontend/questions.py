"""A question about a result, whose answer is a child result: asking, waiting and failing.

A reader who may start work asks with a form, and the answer follows each change. Any other reader
chooses among the answers that exist. While a question changes, its old answer is never shown.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from dash import Dash, Input, ctx, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from compute.analyses.catalogue import ANALYSES
from compute.analyses.results import Result
from compute.errors import AnatlasError, InputError
from frontend.access import Access, Child, current_access, opened
from frontend.charts import Charts
from frontend.subjects import visible_children
from frontend.view import View, follow
from frontend.widgets import Options, hint, menu, notice, several

R = TypeVar("R", bound=Result)

POLL_MS = 500
NOT_COMPUTED = "This has not been computed. Someone who may edit the study can do so on this tab."
OUT_OF_DATE = "The study's table has changed since this was drawn. Reload the page."


@dataclass(frozen=True)
class Field:
    setting: str
    title: str
    options: Callable[[View], Options]
    """The first is the default. An empty value leaves the setting to the analysis."""
    many: str = ""
    """If several options may be chosen, what it means to choose none."""
    lacking: str = ""
    """What to say if there is no option."""


@dataclass(frozen=True)
class Form:
    """Its first field says what the question is about."""

    name: str
    analyses: Sequence[str]
    fields: Sequence[Field] = ()
    also: Sequence[str] = ()
    """The controls of a question that the page lays out and reads itself."""
    asks: ClassVar[bool] = True

    @property
    def controls(self) -> list[str]:
        return [*(f"{self.name}-{field.setting}" for field in self.fields), *self.also]

    def settings(self, view: View) -> dict[str, Any]:
        values = {}
        for field, control in zip(self.fields, self.controls, strict=False):
            offered = field.options(view)
            if field.lacking and not offered:
                raise InputError(field.lacking)
            read = view.some_of if field.many else view.choice
            values[field.setting] = read(control, offered)
        return {setting: value for setting, value in values.items() if value}

    def layout(self, view: View) -> Component | None:
        if not current_access().ask:
            return self._answered(view)
        offered = [field.options(view) for field in self.fields]
        if not (offered and offered[0]):
            return None
        parts = [
            several(control, field.title, options, view, field.many)
            if field.many
            else menu(control, field.title, options, view)
            for field, control, options in zip(self.fields, self.controls, offered, strict=False)
        ]
        return html.Div(parts, className="question")

    def _answered(self, view: View) -> Component | None:
        topics = {topic: str(topic or "Default") for topic in map(self._topic, self.children())}
        if len(topics) < 2:
            return None
        choices = menu(self.controls[0], self.fields[0].title, topics, view)
        return html.Div(choices, className="question")

    def children(self) -> list[Child]:
        return [child for child in visible_children() if child.analysis in self.analyses]

    def closest(self, view: View, analysis: str) -> Child | None:
        """Of those on the chosen topic, the newest that agrees most with the rest of the view."""
        children = self.children()
        if self.fields and children:
            topic = view.choice(self.controls[0], [*map(self._topic, children)])
            children = [child for child in children if self._topic(child) == topic]

        def agreement(child: Child) -> int:
            return sum(
                (view.values.get(control) or None) == (child.settings.get(field.setting) or None)
                for field, control in zip(self.fields, self.controls, strict=False)
            )

        own = (child for child in children if child.analysis == analysis)
        return max(own, key=agreement, default=None)

    def offered(self, access: Access) -> bool:
        return bool(access.ask or self.children())

    def _topic(self, child: Child) -> Any:
        return child.settings.get(self.fields[0].setting, "") if self.fields else ""


@dataclass(frozen=True)
class Question(Generic[R]):
    analysis: str
    kind: type[R]
    form: Form
    answer: Callable[[R, View], Component]
    charts: Callable[[R, View], Charts] = lambda _result, _view: {}
    settings: Callable[[View], Mapping[str, Any]] | None = None
    """In place of the form's."""

    def layout(self) -> Component:
        again = html.Button(
            "Try again", id=f"{self.analysis}-again", className="button", hidden=True
        )
        tick = dcc.Interval(f"{self.analysis}-tick", POLL_MS, max_intervals=0)
        answer = html.Div(_waiting("Loading"), id=f"{self.analysis}-answer", className="answer")
        return html.Div([answer, again, tick])

    def connect(self, app: Dash) -> None:
        name = self.analysis
        outputs = [f"{name}-answer.children", f"{name}-tick.max_intervals", f"{name}-again.hidden"]
        also = [Input(f"{name}-tick", "n_intervals"), Input(f"{name}-again", "n_clicks")]
        follow(app, self.form.controls, outputs, self._respond, also=also)

    def existing(self, view: View) -> R | None:
        """The finished answer that is closest to the view. Nothing is started."""
        child = self.form.closest(view, self.analysis)
        return opened(child.folder, self.kind) if child and child.folder else None

    def result(self, view: View) -> R:
        """The answer on screen, for the callbacks of its own controls."""
        try:
            folder = self._child(view).folder
        except AnatlasError:
            raise PreventUpdate from None
        if not folder:
            set_props("fault", {"children": OUT_OF_DATE, "hidden": False})
            raise PreventUpdate
        return opened(folder, self.kind)

    def _child(self, view: View, again: bool = False) -> Child:
        if self.form.asks and (ask := current_access().ask):
            known = ANALYSES[self.analysis].settings.model_fields
            given = (self.settings or self.form.settings)(view)
            return ask(self.analysis, {key: given[key] for key in given if key in known}, again)
        if child := self.form.closest(view, self.analysis):
            return child
        raise InputError(NOT_COMPUTED)

    def _respond(self, view: View) -> tuple[Component, int, bool]:
        try:
            child = self._child(view, again=ctx.triggered_id == f"{self.analysis}-again")
        except AnatlasError as refusal:
            return notice(str(refusal)), 0, True
        if child.state == "failed":
            return (
                notice(child.message, "warning"),
                0,
                not (self.form.asks and current_access().ask),
            )
        if child.folder:
            found = self.answer(opened(child.folder, self.kind), view)
            return html.Div(found, className="found"), 0, True
        # One tick for each reply, since a tick discards a reply that is still on its way.
        ticks = ctx.inputs.get(f"{self.analysis}-tick.n_intervals")
        next_tick = ticks + 1 if isinstance(ticks, int) else 1
        return _waiting(child.message or "Computing", child.fraction), next_tick, True


def _waiting(message: str, fraction: float | None = None) -> Component:
    bar = html.Progress(value=None if fraction is None else str(fraction), title=message)
    return html.Div([hint(message), bar], className="card pending", role="status")
