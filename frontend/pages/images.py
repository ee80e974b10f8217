"""The images of a fit, slice by slice: the template, each subject beside its fit, and the modes."""

from functools import partial
from pathlib import Path
from typing import Any

import flask
from dash import Dash, Input, ctx, dcc, html, no_update
from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.modes import ModesResult
from compute.errors import AnatlasError
from frontend.access import Access, Child, current_access, current_result, opened
from frontend.image_views import Fitted, Images, viewer
from frontend.pages import ATLASES, Page, template
from frontend.pages.modes import FORM, SIGMAS, mode_options
from frontend.picking import chosen_subject, connect_picker, subject_picker
from frontend.questions import POLL_MS
from frontend.saving import Download, download
from frontend.slices import Slices, connect_slices, planes_of, slices_view
from frontend.subjects import subject_names
from frontend.view import View, follow
from frontend.widgets import Options, hint, listed, menu, notice, radio, stack

SLICES, SHOWN, OBJECT, PLANE = "images", "images-shown", "images-object", "images-plane"
SUBJECT, MODE = "images-subject", "images-mode"
REDUCED = "Drawn with fewer voxels than were fitted. Saved files have them all."


def layout(result: FitResult, view: View) -> Component:
    planes = planes_of(viewer(result, _object(view)).template)
    picker = subject_picker(SUBJECT, subject_names(), "First subject", _subject(view))
    saving = html.Button("Save as NIfTI", id="images-save", className="button")
    controls = [
        radio(SHOWN, "Show", _views(), view, inline=True),
        html.Div(menu(OBJECT, "Image", _objects(result), view), hidden=len(_objects(result)) < 2),
        html.Div(picker, id="images-subject-set", hidden=True),
        html.Div(id="images-mode-set", hidden=True, children=_mode_menu(view)),
        radio(PLANE, "Plane", planes, view, inline=True),
        saving if current_access().disclosure.downloads else None,
    ]
    unseen = [dcc.Download("images-file"), dcc.Interval("images-tick", POLL_MS, max_intervals=0)]
    return stack(
        html.Div([*controls, *unseen], className="slice-controls"),
        html.Div(id="images-note", className="stack", role="status"),
        slices_view(SLICES),
    )


def connect(app: Dash) -> None:
    connect_slices(app, SLICES, PLANE)
    connect_picker(app, SUBJECT)
    outputs = [
        f"{SLICES}.data",
        "images-note.children",
        "images-tick.max_intervals",
        f"{MODE}.options",
        "images-subject-set.hidden",
        "images-mode-set.hidden",
    ]
    ticks = [Input("images-tick", "n_intervals")]
    follow(app, [SHOWN, OBJECT, SUBJECT, MODE], outputs, _redraw, also=ticks)
    clicks = [Input("images-save", "n_clicks")]
    follow(app, [], ["images-file.data"], _save, also=clicks, at_once=False)


def _objects(result: FitResult) -> Options:
    return {name: name for name, mesh in result.template.items() if mesh.image}


def _object(view: View) -> str:
    return view.choice(OBJECT, _objects(current_result(FitResult)) or flask.abort(404))


def _views() -> Options:
    """A registration is about its one subject, so that comes first."""
    result, access = current_result(FitResult), current_access()
    subject = {"subject": "Subject and fit"} if access.disclosure.shapes else {}
    if len(result.targets) == 1:
        return subject | {"template": "Template"}
    has_modes = result.analysis in ATLASES and FORM.offered(access)
    return {"template": "Template"} | subject | ({"mode": "Modes"} if has_modes else {})


def _subject(view: View) -> int:
    return chosen_subject(view, SUBJECT, len(current_result(FitResult).targets)) or 0


def _mode_menu(view: View) -> Component:
    """The modes may not be known yet, so each drawing lists them."""
    number = view.values.get(MODE)
    first = number if type(number) is int else 1
    return menu(MODE, "Mode", {first: f"Mode {first}"}, view)


def _modes(view: View) -> Child:
    ask = current_access().ask
    return ask("modes", {}) if ask else FORM.closest(view, "modes") or flask.abort(404)


def _redraw(view: View) -> list[Any]:
    shown, images = view.choice(SHOWN, _views()), viewer(current_result(FitResult), _object(view))
    hidden, note = [shown != "subject", shown != "mode"], hint(REDUCED) if images.reduced else None
    if shown == "mode":
        return [*_redraw_mode(view, note), *hidden]
    subject = _subject(view)
    drawn = images.subject_slices(subject) if shown == "subject" else images.template_slices()
    return [drawn, note, 0, no_update, *hidden]


def _redraw_mode(view: View, note: Component | None) -> tuple[Slices | None, Any, int, Any]:
    try:
        child = _modes(view)
    except AnatlasError as refusal:
        return None, notice(str(refusal)), 0, no_update
    if child.state == "failed":
        return None, notice(child.message, "warning"), 0, no_update
    if not child.folder:
        ticks = ctx.inputs.get("images-tick.n_intervals")
        next_tick = ticks + 1 if isinstance(ticks, int) else 1
        return None, notice("The modes are being computed."), next_tick, no_update
    modes = opened(child.folder, ModesResult)
    offered, images = mode_options(modes), viewer(current_result(FitResult), _object(view))
    along = partial(modes.along, view.choice(MODE, offered) - 1)
    return images.mode_slices(along, SIGMAS), note, 0, listed(offered)


def _save(view: View) -> list[Download]:
    from compute.files.images import write_nifti

    stem, images = _whole_images(view)

    def write(folder: Path) -> None:
        for name, image in images.items():
            write_nifti(folder / f"{name}.nii", image)

    return [download(stem, write)]


def _whole_images(view: View) -> tuple[str, Images]:
    """What the panels show, with every voxel that was fitted, and a name for it."""
    fitted, shown = Fitted(current_result(FitResult), _object(view)), view.choice(SHOWN, _views())
    alone = {"template": fitted.template}
    if shown == "template":
        return "template", alone
    if shown == "subject":
        return f"subject_{_subject(view) + 1:04}", alone | fitted.of_subject(_subject(view))
    modes = opened(_modes(view).folder or flask.abort(404), ModesResult)
    mode, sigmas = view.choice(MODE, mode_options(modes)), view.values.get(f"{SLICES}-sigma")
    sigmas = sigmas if isinstance(sigmas, int | float) and abs(sigmas) <= SIGMAS else 0
    stem = f"mode_{mode}_{'minus' if sigmas < 0 else 'plus'}_{abs(sigmas):g}sd"
    return stem, fitted.shot(modes.along(mode - 1, sigmas))


def _offered(access: Access) -> bool:
    return bool(_objects(opened(access.result, FitResult)))


PAGE = Page(
    "Images",
    template.PAGE.analyses,
    layout,
    connect,
    [SHOWN, OBJECT, PLANE, SUBJECT, MODE],
    offered=_offered,
)
