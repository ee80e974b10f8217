"""The sparsity path: what fewer control points cost, and the atlas that each penalty gives."""

from urllib.parse import urlencode

import numpy as np
from dash import ClientsideFunction, Dash, Input, State, html
from dash.development.base_component import Component

from compute.analyses.sparsity import SparsityResult
from compute.preparation.layout import counted
from compute.shapes.image import Image
from compute.shapes.mesh import all_points, landmarks
from frontend.access import current_access, current_result
from frontend.charts import Chart, Charts, Dots, Figure, axes, line
from frontend.fit_scene import REDUCED, Drawing
from frontend.image_views import for_screen, grey_range
from frontend.pages import Page
from frontend.scene import Scene, connect_scene, scene, scene_view
from frontend.sketch import sketch_specimen
from frontend.theme import ACCENT, SUBJECT, Trace, figures, object_colour
from frontend.traces import Style, mesh_trace, stroke_weight, table_of
from frontend.view import View, follow
from frontend.widgets import Options, chart, facts, hint, menu, notice, stage_card

STEP, PATH, SCENE = "sparsity-step", "sparsity-path", "sparsity-scene"
CAPTION = (
    "Each point is a whole atlas; click one to see it. Choose the fewest control points that "
    "still fit well, before the curve turns upward."
)
HOLLOW = "Hollow points did not converge."


def layout(result: SparsityResult, view: View) -> Component:
    beside = [
        html.H2("Control points against fit error"),
        chart(PATH, _curve(result, view), rems=19),
        hint(CAPTION if all(row["converged"] for row in result.path) else f"{CAPTION} {HOLLOW}"),
        menu(STEP, "Shown", _steps(result), view),
        html.Div(id="sparsity-about", className="stack"),
    ]
    stage = stage_card(scene_view(SCENE), name="sparsity-key")
    sides = [stage, html.Section(beside, className="card stack scores first-on-phone")]
    return html.Div(sides, className="columns workbench wide")


def connect(app: Dash) -> None:
    connect_scene(app, SCENE)
    pick = ClientsideFunction("picking", "pick"), Input(PATH, "clickData"), State(STEP, "id")
    app.clientside_callback(*pick, prevent_initial_call=True)
    outputs = [
        f"{SCENE}.data",
        "sparsity-key.children",
        "sparsity-about.children",
        f"{PATH}.figure",
    ]
    follow(app, [STEP], outputs, _redraw)


def charts(result: SparsityResult, view: View) -> Charts:
    return {PATH: Chart("Control points against fit error", _curve(result, view), CAPTION)}


def _steps(result: SparsityResult) -> Options:
    return {
        step: f"Sparsity {row['sparsity']:g}: "
        + counted(row["active_control_points"], "control point")
        for step, row in enumerate(result.path)
    }


def _curve(result: SparsityResult, view: View) -> Figure:
    counts, errors, converged = (
        np.array([row[key] for row in result.path])
        for key in ("active_control_points", "attachment", "converged")
    )
    steps = _steps(result)
    dots = Dots(counts, errors, list(steps.values()), np.array(list(steps)))
    symbols = np.where(converged, "circle", "circle-open").tolist()
    traces = [
        line(counts, errors, ACCENT, hoverinfo="skip", hovertemplate=None),
        dots.trace({"color": ACCENT, "symbol": symbols}),
        dots.ring(view.choice(STEP, steps)),
    ]
    zero = {"rangemode": "tozero"}
    layout = axes("Active control points", "Fit error (remaining mismatch)", xaxis=zero, yaxis=zero)
    return {"data": traces, "layout": layout}


def _redraw(view: View) -> tuple[Scene, list[Component], list[Component], Figure]:
    result = current_result(SparsityResult)
    step = view.choice(STEP, _steps(result))
    drawn, drawing = _scene(result, step)
    return drawn, drawing.legend(), _about(result, step), _curve(result, view)


def _scene(result: SparsityResult, step: int) -> tuple[Scene, Drawing]:
    """A picture is shown itself, and a volume by its outline."""
    template, drawing = result.template(step), Drawing(key={SUBJECT: "Active control points"})
    picture = next((m.image for m in template.values() if m.image and m.dimension == 2), None)
    framed = [all_points(result.template(0)), result.control_points(0)]
    if picture:
        drawing.traces.append(_picture_trace(for_screen(picture), result))
        framed.append(picture.corners())
    for number, (name, sketch) in enumerate(sketch_specimen(template).items()):
        if not picture or template[name].image is not picture:
            see_through = 0.75 if sketch.mesh.kind == "surface" else 1
            style = Style(object_colour(number), see_through, stroke_weight(sketch.mesh))
            drawing.traces.append(mesh_trace(sketch.mesh, style))
            drawing.notes = [REDUCED] if sketch.reduced else drawing.notes
    points = landmarks(result.control_points(step))
    drawing.traces.append(mesh_trace(points, Style(SUBJECT, weight=stroke_weight(points))))
    description = "The template with its active control points"
    return scene(np.concatenate(framed), {"template": drawing.traces}, description), drawing


def _picture_trace(picture: Image, result: SparsityResult) -> Trace:
    low, high = grey_range(picture, result.summary["settings"])
    (x0, y0), (dx, dy) = picture.voxel_to_world[:2, 2], picture.spacing
    return {
        "type": "heatmap",
        "z": table_of(picture.values.T),
        **{"x0": x0, "y0": y0, "dx": dx, "dy": dy, "zmin": low, "zmax": high},
        "colorscale": [[0, "black"], [1, "white"]],
        "showscale": False,
        "hoverinfo": "skip",
    }


def _about(result: SparsityResult, step: int) -> list[Component]:
    row, first = result.path[step], result.path[0]
    value, error = row["sparsity"], figures(row["attachment"], 4)
    if step and first["attachment"]:
        error += f" ({row['attachment'] / first['attachment'] - 1:+.0%} against no penalty)"
    entries = {
        "Sparsity to use": f"{value:g}",
        "Control points": f"{row['active_control_points']:,} of {first['active_control_points']:,}",
        "Fit error": error,
    }
    parts: list[Component] = [facts(entries)]
    if not row["converged"]:
        parts.append(notice("This fit stopped before it had converged.", "warning"))
    if url := current_access().atlas_url:
        setting = {"sparsity": f"{value:g}"}
        text, address = "Build the atlas with this sparsity", f"{url}&{urlencode(setting)}"
        parts.append(html.A(text, href=address, target="_top", className="button primary"))
    return parts


PAGE = Page("Sparsity", ["sparsity"], layout, connect, [STEP], charts=charts)
