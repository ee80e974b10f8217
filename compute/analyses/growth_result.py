"""The result folders of selective metamorphosis, all in the source's coordinates and units."""

import json
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from compute.analyses.results import Result
from compute.metamorphosis.lattice import Floats, Indices

ARRAYS, SUBJECTS = "arrays.npz", "subjects.json"


class Trajectory(NamedTuple):
    positions: Floats  # (time, landmark, axis)
    momenta: Floats
    action: float
    miss: float
    """The RMS distance from its end to the target."""
    exact: bool


class Field(NamedTuple):
    ticks: Floats  # (axis, tick)
    values: Floats
    """values[i, j] is at (ticks[0, i], ticks[1, j])."""


class Bootstrap(NamedTuple):
    log10_bayes_factors: Floats
    sites: Floats  # (resample, axis)


class MatchingResult(Result):
    """A pair of landmark sets, a field nu, and the geodesics between them."""

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        with np.load(self.folder / ARRAYS) as arrays:
            return dict(arrays)

    @property
    def source(self) -> Floats:
        return self._arrays["source"]

    @property
    def target(self) -> Floats:
        return self._arrays["target"]

    @property
    def numbers(self) -> Indices:
        """Of the landmarks in their files, from 1."""
        return self._arrays["numbers"]

    @property
    def sites(self) -> Floats:
        """(centroid, axis): those given, or the most probable ones."""
        return self._arrays["sites"]

    @property
    def trajectories(self) -> dict[str, Trajectory]:
        return {
            name: Trajectory(
                self._arrays[f"{name}_positions"], self._arrays[f"{name}_momenta"], **own
            )
            for name, own in self.summary["geodesics"].items()
        }

    @property
    def warped_grid(self) -> Floats | None:
        """(time, line, point, axis), carried by the smooth part of the selective geodesic."""
        return self._arrays.get("warped_grid")

    @property
    def nu(self) -> Field:
        """As given, or its posterior mean."""
        return Field(self._arrays["nu_ticks"], self._arrays["nu"])

    @property
    def nu_at_landmarks(self) -> Floats:
        """Halfway between each landmark's two places."""
        return self._arrays["nu_at_landmarks"]

    @cached_property
    def subjects(self) -> dict[str, Any]:
        """The names at each end and the findings on them, which no other part holds.

        A match of an earlier result's pair has none of its own.
        """
        path = self.folder / SUBJECTS
        none: dict[str, Any] = {"source": [], "target": [], "findings": []}
        return json.loads(path.read_bytes()) if path.exists() else none


class GrowthResult(MatchingResult):
    @property
    def samples(self) -> Floats:
        """(chain, draw, centroid, axis), numbered to match `sites`."""
        return self._arrays["samples"]

    @property
    def actions(self) -> Floats:
        """(chain, draw)"""
        return self._arrays["actions"]

    @property
    def autocorrelation(self) -> Floats:
        """(lag, series), for the series that the summary names."""
        return self._arrays["autocorrelation"]

    @property
    def landscape(self) -> Field:
        """The action of a single centroid."""
        return Field(self._arrays["landscape_ticks"], self._arrays["landscape"])

    @property
    def left_out(self) -> Floats | None:
        """log10 of the Bayes factor without each landmark: the least among the sites."""
        return self._arrays.get("left_out")

    @property
    def bootstrap(self) -> Bootstrap | None:
        """For the strongest site."""
        parts = [self._arrays.get(f"bootstrap_{name}") for name in Bootstrap._fields]
        return None if parts[0] is None else Bootstrap._make(parts)
