"""The controls and panels that pages share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from frontend.charts import Charts
from frontend.theme import CONFIG, object_colour
from frontend.view import View

Options = Mapping[Any, str]
"""The label of each value."""

OBJECTS = "objects"
BLANK = {"xaxis": {"visible": False}, "yaxis": {"visible": False}}


def menu(name: str, title: str, options: Options, view: View) -> html.Div:
    """The first option is the default."""
    offered: Any = listed(options)
    value, long = view.choice(name, options), len(options) > 12
    choices = dcc.Dropdown(offered, value, id=name, clearable=False, searchable=long)
    return html.Div([html.Label(title, htmlFor=name), choices], className="menu")


def several(name: str, title: str, options: Options, view: View, empty: str) -> html.Div:
    offered: Any = listed(options)
    chosen = view.some_of(name, options)
    choices = dcc.Dropdown(offered, chosen, True, id=name, placeholder=empty, searchable=False)
    return html.Div([html.Label(title, htmlFor=name), choices], className="menu")


def radio(name: str, title: str, options: Options, view: View, inline: bool = False) -> Component:
    """The first option is the default."""
    offered: Any = listed(options)
    choices = dcc.RadioItems(offered, view.choice(name, options), id=name, inline=inline)
    return html.Fieldset([html.Legend(title), choices], hidden=len(options) < 2)


def switch(name: str, title: str, view: View) -> dcc.Checklist:
    return dcc.Checklist({"on": title}, view.some_of(name, ["on"]), id=name)


def object_switches(objects: Iterable[str], view: View, inline: bool = False) -> html.Fieldset:
    """Its value lists the objects to show, on every tab. It is also the key to their colours."""
    names = list(objects)
    options: Any = [
        {"label": swatch(object_colour(number), each), "value": each}
        for number, each in enumerate(names)
    ]
    switches = dcc.Checklist(
        options, shown_objects(names, view), id=OBJECTS, className="objects", inline=inline
    )
    return html.Fieldset(
        [html.Legend("Objects"), switches], hidden=len(names) < 2, className="switches"
    )


def shown_objects(objects: Collection[str], view: View) -> list[str]:
    return view.some_of(OBJECTS, objects, objects)


def stage_card(
    stage: Component, key: Sequence[Component] = (), name: str = "", above: Component | None = None
) -> html.Div:
    """The key goes under the stage. Give it a `name` for a callback to fill it."""
    known: dict[str, Any] = {"id": name} if name else {}
    return html.Div(
        [above, stage, html.Div(key, className="key", **known)], className="card stage-card"
    )


def section(title: str, about: str, content: Component) -> html.Section:
    heading = html.Div([html.H2(title), hint(about)])
    return html.Section([heading, content], className="stack section")


def workbench(stage: Component, key: str, *controls: Component | None) -> html.Div:
    """The anatomy, large, with the element `key` under it and the controls beside it."""
    beside = html.Section(controls, className="card stack")
    return html.Div([stage_card(stage, name=key), beside], className="columns workbench")


def panels(*cards: Component | None) -> html.Div:
    """Two to a row, or all of three."""
    given = [each for each in cards if each is not None]
    return html.Div(given, className="panels thirds" if len(given) == 3 else "panels")


def stack(*parts: Component | None) -> html.Div:
    return html.Div(parts, className="stack")


def notice(text: str, kind: str = "") -> html.P:
    return html.P(text, className=f"notice message {kind}")


def finding(headline: str, *notes: str) -> html.Div:
    """The answer in words, ahead of its figures."""
    return html.Div(
        [html.P(headline, className="headline"), *map(hint, notes)], className="answer-text"
    )


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> html.Div:
    head = html.Thead(html.Tr([html.Th(cell, scope="col") for cell in header]))
    body = [html.Tr([html.Th(first, scope="row"), *map(html.Td, rest)]) for first, *rest in rows]
    whole = html.Table([head, html.Tbody(body)], className="table")
    return html.Div(whole, className="scroll", tabIndex=0)


def swatch(colour: str, meaning: str) -> html.Span:
    return html.Span([html.I(style={"background": colour}), meaning], className="swatch")


def facts(entries: Mapping[str, str]) -> html.Dl:
    pairs = [(html.Dt(term), html.Dd(value)) for term, value in entries.items()]
    return html.Dl([part for pair in pairs for part in pair], className="facts")


def card(title: str, *parts: Component | None) -> html.Section:
    return html.Section([html.H2(title), *parts], className="card stack")


def hint(text: str) -> html.P:
    return html.P(text, className="hint")


def chart(name: str, figure: dict[str, Any] | None = None, rems: float = 17) -> dcc.Graph:
    config: Any = CONFIG | {"toImageButtonOptions": {"filename": name, "scale": 3}}
    figure, style = figure or {"layout": BLANK}, {"height": f"{rems}rem"}
    return dcc.Graph(name, figure=figure, config=config, responsive=True, style=style)


def chart_cards(charts: Charts, *more: Component | None) -> html.Div:
    cards = [
        card(each.title, chart(name, each.figure, each.rems), hint(each.caption))
        for name, each in charts.items()
    ]
    return panels(*cards, *more)


def listed(options: Options) -> list[dict[str, Any]]:
    return [{"label": label, "value": value} for value, label in options.items()]
