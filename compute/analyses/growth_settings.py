"""The settings of selective metamorphosis. `None` leaves a value to the model."""

import re
from copy import copy
from typing import Any, Literal

from pydantic import field_validator

from compute.preparation.settings import MachineSettings, PreparationSettings, setting

MOST_CENTROIDS, SAMPLES_A_SITE = 20, 5000


def _as_prepared(name: str) -> Any:
    return copy(PreparationSettings.model_fields[name])


def _coordinates(site: str) -> list[str]:
    """Between semicolons, a comma is a decimal mark."""
    return re.split(r"[,;\s]+", (site.replace(",", ".") if ";" in site else site).strip("()[] "))


class MetricSettings(MachineSettings):
    device: Literal["auto", "cpu", "gpu"] = setting(
        "auto", "Device", "Where to compute: for growth, auto stays on the CPU.", advanced=True
    )
    deformation_width: float | None = setting(
        None,
        "Deformation width",
        "Points closer together than this move together, unless they grow.",
        "data units",
        gt=0,
        le=1e30,
    )
    growth_width: float | None = setting(
        None, "Growth width", "The radius of a site of growth.", "data units", gt=0, le=1e30
    )
    amplitude: float | None = setting(
        None,
        "Amplitude",
        "How freely landmarks move by themselves at the centre of a site.",
        advanced=True,
        gt=0,
        le=1e3,
    )
    floor: float | None = setting(
        None,
        "Floor",
        "How freely they do so everywhere; it stands for digitising noise.",
        advanced=True,
        ge=1e-8,
        le=1e3,
    )


class PairSettings(MetricSettings):
    model: Literal["calibrated", "paper"] = setting(
        "calibrated",
        "Model",
        "Calibrated is free of units and weighs the evidence; paper takes coordinates as given.",
    )
    landmarks: str | None = setting(
        None,
        "Object",
        "The object whose points to use; by default all the landmarks.",
        advanced=True,
        max_length=200,
    )
    missing_landmarks: Literal["estimate", "drop-point", "drop-subject"] = _as_prepared(
        "missing_landmarks"
    )


class InferenceSettings(PairSettings):
    """All but the two ends, which the command line takes as arguments."""

    by: str | None = setting(
        None,
        "Compare by",
        "A table column, to compare the means of two groups or stages instead of two subjects.",
        picks="column",
        max_length=200,
    )
    paired_by: str | None = setting(
        None,
        "Paired by",
        "A table column that names the individual, if the same ones were measured at both stages.",
        picks="column",
        max_length=200,
    )
    centroids: int | None = setting(
        None,
        "Sites",
        "How many sites of growth to map; by default as many as there is evidence for, or one.",
        ge=1,
        le=MOST_CENTROIDS,
    )
    sampler: Literal["mala", "pcn"] = setting(
        "mala",
        "Sampler",
        "MALA follows the gradient and jumps between modes; pCN is the paper's random walk.",
        advanced=True,
    )
    samples: int | None = setting(
        None,
        "Samples",
        f"How many to keep after the warm-up, in all chains; by default {SAMPLES_A_SITE:,} a site.",
        advanced=True,
        ge=10,
        le=1_000_000,
    )
    chains: int = setting(
        8, "Chains", "They run side by side, and must agree.", advanced=True, ge=1, le=1024
    )
    step: float | None = setting(
        None,
        "Step",
        "The paper's beta; by default it is tuned during the warm-up.",
        advanced=True,
        ge=1e-6,
        le=1,
    )
    bootstrap: int = setting(
        100,
        "Resamples",
        "How often to resample a cohort's subjects, to see whether the answer is stable.",
        advanced=True,
        ge=0,
        le=1000,
    )
    mirror: str | None = _as_prepared("mirror")


class GrowthSettings(InferenceSettings):
    source: str | None = setting(
        None,
        "From",
        "The first subject, or with a column to compare by, the first group or stage.",
        picks="value:by",
        max_length=1000,
    )
    target: str | None = setting(
        None, "To", "The second subject, group or stage.", picks="value:by", max_length=1000
    )


class MatchingSettings(MetricSettings):
    sites: list[list[float]] = setting(
        [],
        "Sites",
        "Where growth is allowed, each as x,y or x,y,z in the source's coordinates.",
        max_length=MOST_CENTROIDS,
    )

    @field_validator("sites", mode="before")
    @classmethod
    def _split(cls, sites: Any) -> Any:
        if not isinstance(sites, list):
            return sites
        return [_coordinates(site) if isinstance(site, str) else site for site in sites]


class PairMatchingSettings(MatchingSettings, PairSettings):
    """For two shapes that no search for growth has prepared."""
