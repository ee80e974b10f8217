"""Shoot the template of a finished fit along one subject's momenta, or along any others."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from compute.analyses.catalogue import open_result
from compute.analyses.fit_result import FitResult
from compute.analyses.project_parts import fitting
from compute.analyses.results import result_folder
from compute.analyses.shot_result import ShotResult, shooting_summary, write_shots
from compute.analyses.transport import EXTENT, subject_number
from compute.deformation.model import Momenta
from compute.deformation.shots import Shot
from compute.errors import InputError
from compute.files.deformetrica_data import read_arrays
from compute.files.limits import Limits
from compute.preparation.settings import Settings, setting
from compute.shapes.cohort import Cohort


class ShootSettings(Settings):
    subject: str | None = setting(None, "Subject", "Whose momenta; by default the mean of all.")
    extent: float = EXTENT


def shoot_result(
    source: Path | str,
    out: Path | str,
    settings: ShootSettings | None = None,
    momenta: Path | None = None,
) -> ShotResult:
    settings, fit = settings or ShootSettings(), open_result(source)
    if not isinstance(fit, FitResult):
        raise InputError(f"{source} is a result of '{fit.analysis}'. Give the folder of a fit.")
    if momenta and settings.subject:
        raise InputError("Give either a subject or a file of momenta.")
    chosen = _read(momenta, fit) if momenta else _own(fit, settings.subject)
    steps = math.ceil(fit.deformation.steps * max(abs(settings.extent), 1))
    deformation, span = replace(fit.deformation, steps=steps), (0.0, settings.extent)
    shots, summary = shooting_summary([Shot(fit.template, deformation, m, span) for m in chosen])
    with result_folder(out) as folder:
        return write_shots(folder, shots, Cohort([], []), summary)


def _own(fit: FitResult, subject: str | None) -> Momenta:
    if subject:
        return fit.momenta[[subject_number(fit.cohort, subject)]]
    if fit.analysis == "trajectory":
        return fit.shot.momenta[None]  # type: ignore[attr-defined]
    return fit.momenta.mean(axis=0, keepdims=True)


def _read(path: Path, fit: FitResult) -> Momenta:
    points = fit.control_points
    if path.suffix.lower() != ".npy":
        values = read_arrays(path, Limits.from_environment())
    else:
        try:
            values = np.array(np.load(path, mmap_mode="r"), np.float64, ndmin=3)
        except (ValueError, TypeError, EOFError):
            raise InputError(f"{path.name} is not an array of numbers. Save it again.") from None
        if not np.isfinite(values).all():
            raise InputError(f"{path.name} has a value that is missing or not finite. Correct it.")
    return fitting(path, values, None, points, points.shape[1])
