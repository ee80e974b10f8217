"""What every result of selective metamorphosis shows: nu, the geodesics and a warped grid."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses.growth_pairs import MeanPair
from compute.analyses.growth_result import ARRAYS, SUBJECTS
from compute.errors import FitError
from compute.files.tables import write_csv
from compute.kernels.arrays import Namespace, to_host
from compute.metamorphosis.hamiltonian import Metric, bumps
from compute.metamorphosis.lattice import Floats, Indices
from compute.metamorphosis.matching import Match, match, match_smoothly
from compute.metamorphosis.paths import Relaxed
from compute.metamorphosis.starts import Pair
from compute.progress import Observer, Progress

GEODESICS = {
    "selective": "selective metamorphosis",
    "lddmm": "LDDMM",
    "metamorphosis": "classical metamorphosis",
}
FRAMES = 16
_TICKS, _LINES, _POINTS_ALONG = {2: 101, 3: 33}, {2: 21, 3: 9}, 49
_MARGIN, _MOST_BUMPS = 0.15, 5000
_METRIC_SETTINGS = "deformation_width", "growth_width", "amplitude", "floor"


def namespace_for(device: str) -> tuple[Namespace, str]:
    """The problems are small and dense, so `auto` stays on the CPU."""
    if device != "gpu":
        return np, "cpu"
    from compute.device import choose_device

    card = choose_device(device)
    return card.xp, card.name


@dataclass(eq=False)
class Scene:
    """A result's arrays and summary entries as they are gathered, in the data's units."""

    source: Floats
    target: Floats
    numbers: Indices
    sites: Floats
    notes: list[str] = field(default_factory=list)
    arrays: dict[str, Any] = field(default_factory=dict)
    geodesics: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add_nu(self, metric: Metric, samples: Floats) -> None:
        """The mean of nu over (sample, centroid, axis)."""
        samples = samples[:: 1 + samples[..., 0].size // _MOST_BUMPS]
        centres, axes = np.concatenate(samples), self.source.shape[1]
        ticks = np.linspace(*self._box(metric.growth_width), _TICKS[axes]).T
        first, *others = bumps(
            (ticks[:, None] - centres.T[..., None])[:, :, None], metric.growth_width
        )
        across = others[0] if axes == 2 else others[0][:, :, None] * others[1][:, None]
        halfway = (self.source + self.target).T / 2 - centres[..., None]
        sums = np.tensordot(first, across, (0, 0)), bumps(halfway, metric.growth_width).sum(axis=0)
        nu, at_landmarks = (metric.floor + metric.amplitude * each / len(samples) for each in sums)
        self.arrays |= {"nu_ticks": ticks, "nu": nu, "nu_at_landmarks": at_landmarks}

    def add_geodesics(
        self,
        names: Sequence[str],
        metric: Metric,
        xp: Namespace,
        observe: Observer,
        known: Relaxed | None = None,
    ) -> None:
        """Classical metamorphosis takes the bump's amplitude everywhere."""
        pair = Pair(*(xp.asarray(end.T, order="C") for end in (self.source, self.target)))
        sites, constant = xp.asarray(self.sites), metric._replace(floor=metric.amplitude)
        solvers: dict[str, Callable[[], Match]] = {
            "selective": partial(match, pair, metric, sites, known),
            "lddmm": partial(match_smoothly, pair, metric.width),
            "metamorphosis": partial(match, pair, constant, sites[:0]),
        }
        for done, name in enumerate(names):
            observe(Progress(f"Matching by {GEODESICS[name]}", done / len(names)))
            try:
                self._add_geodesic(name, solvers[name](), xp)
            except FitError as error:
                self.notes.append(f"There is no path for {GEODESICS[name]}. {error}")

    def _add_geodesic(self, name: str, found: Match, xp: Namespace) -> None:
        shown = found.geodesic.on_steps(FRAMES)
        self.geodesics[name] = {"action": found.action, "miss": found.miss, "exact": found.exact}
        self.arrays[f"{name}_positions"] = to_host(shown.positions).mT
        self.arrays[f"{name}_momenta"] = to_host(shown.momenta).mT
        if name == "selective":
            lines = self._grid_lines()
            carried = found.geodesic.on_steps(2 * FRAMES).carry(xp.asarray(np.concatenate(lines).T))
            self.arrays["warped_grid"] = to_host(carried).mT.reshape(-1, *lines.shape).astype("f4")

    def _box(self, least_margin: float = 0) -> tuple[Floats, Floats]:
        points = np.concatenate([self.source, self.target])
        margin = max(_MARGIN * np.ptp(points, axis=0).max(), least_margin)
        return points.min(axis=0) - margin, points.max(axis=0) + margin

    def _grid_lines(self) -> Floats:
        """(line, point, axis): square cells, in 3D on the three planes through the middle."""
        (low, high), lines = self._box(), []
        spacing = (high - low).max() / (_LINES[len(low)] - 1)
        middle, reach = (low + high) / 2, np.ceil((high - low) / spacing / 2 - 1e-9)
        for along, across in permutations(range(len(low)), 2):
            for offset in np.arange(-reach[across], reach[across] + 1):
                line = np.zeros((_POINTS_ALONG, len(low)))
                line[:, along], line[:, across] = (
                    np.linspace(-1, 1, len(line)) * reach[along],
                    offset,
                )
                lines.append(middle + spacing * line)
        return np.array(lines)

    def write(self, folder: Path) -> dict[str, Any]:
        """Returns the scene's part of the summary."""
        own = {name: getattr(self, name) for name in ("source", "target", "numbers", "sites")}
        np.savez(folder / ARRAYS, **own, **self.arrays)
        axes = "xyz"[: self.source.shape[1]]
        header = [
            "landmark",
            *(f"{end}_{axis}" for end in ("source", "target") for axis in axes),
            "nu",
        ]
        columns = [self.numbers, *self.source.T, *self.target.T, self.arrays["nu_at_landmarks"]]
        if "left_out" in self.arrays:
            header.append("log10_bayes_factor_without")
            columns.append(self.arrays["left_out"])
        write_csv(folder / "landmarks.csv", header, zip(*columns, strict=True))
        rows = (
            [name, frame / FRAMES, number, *place]
            for name in self.geodesics
            for frame, places in enumerate(self.arrays[f"{name}_positions"])
            for number, place in zip(self.numbers, places, strict=True)
        )
        write_csv(folder / "trajectories.csv", ["geodesic", "time", "landmark", *axes], rows)
        return {"sites": self.sites.tolist(), "geodesics": self.geodesics, "notes": self.notes}


def metric_settings(metric: Metric) -> dict[str, float]:
    return dict(zip(_METRIC_SETTINGS, metric, strict=True))


def metric_from(values: dict[str, float]) -> Metric:
    return Metric(*(values[name] for name in _METRIC_SETTINGS))


def write_subjects(folder: Path, pair: MeanPair) -> dict[str, Any]:
    """Returns what the summary may say of them."""
    names, choice = pair.cohort.names, pair.choice
    record = {
        "source": [names[s] for s in choice.sources],
        "target": [names[s] for s in choice.targets],
        "findings": [asdict(finding) for finding in pair.cohort.findings],
    }
    (folder / SUBJECTS).write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")
    labels = dict(zip(("source_label", "target_label"), choice.labels, strict=True))
    return {"design": choice.design, "subjects": len(choice.sources + choice.targets), **labels}
