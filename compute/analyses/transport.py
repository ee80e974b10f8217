"""Carry the change between two shapes onto a third, or onto the cohort's template.

The first shape is registered to the other two at shared control points. The momenta of the change
are transported along the deformation onto the third, which is then shot along them.
"""

import math
from dataclasses import replace
from pathlib import Path

from compute import __version__
from compute.analyses import visits
from compute.analyses.atlas import plan_atlas
from compute.analyses.fit_files import specimen_distance
from compute.analyses.fitting import Fit, descend, workplace
from compute.analyses.results import Analysis
from compute.analyses.shot_result import ShotResult, write_shots
from compute.deformation.shots import Shot
from compute.deformation.transport import Carried, norm, transport
from compute.errors import InputError
from compute.files.names import listed
from compute.preparation.mirroring import marked_by
from compute.preparation.plan import plan_fit
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen

CARRIED, CHANGE, PATH = (
    "The change, carried over",
    "The change as observed",
    "The way it is carried",
)
_MIRRORED = "mirrored for the transport"

EXTENT = setting(
    1.0,
    "How far to shoot",
    "In multiples of the change: 2 goes on as far again, and -1 goes the other way.",
    ge=-10,
    le=10,
)


class TransportSettings(FitSettings):
    before: str | None = setting(None, "Change from", "The shape before.", picks="subject")
    after: str | None = setting(None, "Change to", "The shape after.", picks="subject")
    onto: str | None = setting(
        None,
        "Carry onto",
        "The subject that receives the change; by default the template of the cohort's atlas.",
        picks="subject",
    )
    extent: float = EXTENT


def carry_change(
    cohort: Cohort,
    out: Path | str,
    settings: TransportSettings | None = None,
    observe: Observer = unobserved,
) -> ShotResult:
    """The result is in the frame of the shape that receives the change."""
    settings = settings or TransportSettings()
    visits.require_dense(settings)
    own = visits.fit_settings(settings)
    receiver = subject_number(cohort, settings.onto) if settings.onto else None
    pair, handed = _handed_alike(cohort, _pair(cohort, settings), receiver, own)
    with workplace(out, settings) as folder:
        if receiver is not None:
            onto = cohort.specimens[receiver]
        else:
            onto = descend(plan_atlas(cohort, own, observe)[1], observe).template
        prepared = prepare(pair, handed, observe, reference=onto)
        prepared.require_usable()
        assert prepared.reference is not None
        (before, after), onto = prepared.cohort.specimens, prepared.reference
        plan = plan_fit(own, [after, onto], before, move_template=False)
        fit = descend(plan, observe)
        observe(Progress("Transporting"))
        change, path = (Shot(before, fit.deformation, momenta) for momenta in fit.momenta)
        carried = _carried(change, path, onto, settings.extent)
        misses = [specimen_distance(change.at(1), after), specimen_distance(path.at(1), onto)]
        summary = fit.summary | _described(fit, change, carried, misses)
        shots = {CARRIED: carried, CHANGE: change, PATH: path}
        return write_shots(folder, shots, prepared.cohort, summary)


def _pair(cohort: Cohort, settings: TransportSettings) -> list[int]:
    pair = [subject_number(cohort, name) for name in (settings.before, settings.after) if name]
    if len(set(pair)) < 2:
        raise InputError("Choose two different shapes: one before the change, and one after it.")
    return pair


def subject_number(cohort: Cohort, name: str) -> int:
    if (number := visits.find_value(cohort.names, name)) is None:
        raise InputError(f"There is no subject '{name}'. There are: {listed(cohort.names)}.")
    return number


def _handed_alike(
    cohort: Cohort, pair: list[int], receiver: int | None, own: FitSettings
) -> tuple[Cohort, FitSettings]:
    """The pair, marked for mirroring where it is from the other side than the receiver."""
    chosen = cohort.select(pair)
    if not own.mirror:
        return chosen, own
    marks = marked_by(own.mirror, cohort.table)
    usual = receiver is not None and marks[receiver]
    table = {**chosen.table, _MIRRORED: ["yes" if marks[s] != usual else "no" for s in pair]}
    return replace(chosen, table=table), own.model_copy(update={"mirror": _MIRRORED})


def _carried(change: Shot, path: Shot, onto: Specimen, extent: float) -> Shot:
    deformation = change.deformation
    start = Carried(deformation.control_points, path.momenta, change.momenta)
    [end] = transport(start, deformation.width)
    steps = math.ceil(deformation.steps * max(abs(extent), 1))
    there = replace(deformation, control_points=end.control_points, steps=steps)
    return Shot(onto, there, end.momenta, (0.0, extent))


def length_of(shot: Shot) -> float:
    return norm(shot.deformation.control_points, shot.deformation.width, shot.momenta)


def _described(fit: Fit, change: Shot, carried: Shot, misses: list[float]) -> dict:
    lengths, deformation = [length_of(change), length_of(carried)], fit.deformation
    return {
        "extent": carried.span[1],
        "norms": dict(zip(("observed", "carried"), lengths, strict=True)),
        "residuals": dict(zip(("after", "onto"), misses, strict=True)),
        "conclusion": f"The change has a length of {lengths[0]:.4g} data units as observed, and of "
        f"{lengths[1]:.4g} once carried over. The registrations end {misses[0]:.2g} from the shape "
        f"after it and {misses[1]:.2g} from the shape that receives it, on average.",
        "method": f"With Anatlas {__version__}, the shape before the change was registered to the "
        "shape after it and to the receiving shape, by large diffeomorphic deformations with "
        f"{len(deformation.control_points):,} shared control points and the kernel exp(-r²/w²), "
        f"w = {deformation.width:.4g}. The momenta of the change were carried along the second "
        "deformation by parallel transport, and the receiving shape was shot along them for "
        f"{carried.span[1]:g} times the change.",
    }


ANALYSIS = Analysis("transport", "Parallel transport", TransportSettings, ShotResult, carry_change)
