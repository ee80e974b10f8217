"""From a cohort to the pair of landmark sets that is analysed: two subjects, or two means.

A cohort is analysed through its mean pair. Multiplying the likelihoods of its pairs would count
their common smooth change once for each, and find growth where there is none.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from compute.analyses.columns import cells_of
from compute.analyses.growth_settings import GrowthSettings
from compute.analyses.visits import find_value
from compute.errors import InputError
from compute.files.names import in_natural_order, listed
from compute.metamorphosis.frame import radius_of
from compute.metamorphosis.lattice import Floats, Indices
from compute.preparation.layout import counted, form_of
from compute.preparation.procrustes import closest_orthogonal
from compute.preparation.settings import PreparationSettings
from compute.progress import Observer
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Specimen, all_points, landmarks

MOST_LANDMARKS = 300
_UNNAMED = ("Source", "Target")
_SAME = 1e-9
"""Places this close, as a share of the shape's radius, are one."""


class Choice(NamedTuple):
    design: Literal["pair", "pairs", "groups"]
    labels: tuple[str, str]
    sources: list[int]
    targets: list[int]
    """In a cohort of pairs, in the order of their partners."""

    @property
    def groups(self) -> tuple[list[int], list[int]]:
        return self.sources, self.targets


def choose(cohort: Cohort, settings: GrowthSettings) -> Choice:
    """The subjects at each end. Only the cohort's names and table are read."""
    if settings.by:
        return _two_groups(cohort, settings.by, settings)
    if settings.paired_by:
        raise InputError("Pairing needs a column to compare by, such as the age. Name that too.")
    source, target = _two_of(cohort.names, "subject", settings)
    return Choice("pair", _UNNAMED, [source], [target])


def _two_of(known: Sequence[str], what: str, settings: GrowthSettings) -> list[int]:
    ends = settings.source, settings.target
    if not any(ends) and len(known) == 2:
        return [0, 1]
    found = []
    for end in ends:
        if (place := find_value(known, end) if end else None) is None:
            fault = f"There is no {what} '{end}'." if end else "Say where growth starts and ends."
            raise InputError(f"{fault} Choose two of: {listed(known, 20)}.")
        found.append(place)
    if found[0] == found[1]:
        raise InputError(f"Both ends are '{ends[0]}'. Choose two that differ.")
    return found


def _two_groups(cohort: Cohort, column: str, settings: GrowthSettings) -> Choice:
    cells = cells_of(cohort.table, column)
    values = in_natural_order(set(cells) - {""})
    first, second = (values[place] for place in _two_of(values, column, settings))
    sources, targets = ([s for s, cell in enumerate(cells) if cell == v] for v in (first, second))
    if settings.paired_by:
        sources, targets = _partners(cohort, settings.paired_by, sources, targets)
    if min(len(sources), len(targets)) == 1:  # that mean is a shape, and its label may be a name
        return Choice("pair", _UNNAMED, sources, targets)
    return Choice("pairs" if settings.paired_by else "groups", (first, second), sources, targets)


def _partners(
    cohort: Cohort, column: str, sources: list[int], targets: list[int]
) -> tuple[list[int], list[int]]:
    cells = cells_of(cohort.table, column)
    for group in (sources, targets):
        counts = Counter(cells[s] for s in group if cells[s])
        if twins := [cohort.names[s] for s in group if counts[cells[s]] > 1]:
            raise InputError(
                f"Column '{column}' must name each individual once at a stage, but repeats among "
                f"{listed(twins, 4)}. Correct it, exclude the repeats, or compare without pairing."
            )
    later = {cells[s]: s for s in targets if cells[s]}
    if not (paired := [s for s in sources if cells[s] in later]):
        raise InputError(f"No value of '{column}' occurs at both stages. Compare without pairing.")
    return paired, [later[cells[s]] for s in paired]


@dataclass(frozen=True, eq=False)
class MeanPair:
    """Shapes are (landmark, axis), in the source's coordinates."""

    choice: Choice
    cohort: Cohort
    """The chosen subjects, with the findings on them."""
    shapes: Floats
    aligned: bool
    numbers: Indices
    """Of the landmarks in their files, from 1."""
    notes: list[str]

    @property
    def ends(self) -> tuple[Floats, Floats]:
        source, target = (self.shapes[group].mean(axis=0) for group in self.choice.groups)
        return source, fitted(target, source) if self.aligned else target

    def moves_without_each(self) -> Floats:
        """(left out, landmark, axis), aligned again without that landmark."""
        (source, target), count = self.ends, len(self.numbers)
        others = ~np.eye(count, dtype=bool)
        kept, moves = np.nonzero(others)[1].reshape(count, -1), np.zeros((count, *source.shape))
        moves[others] = np.concatenate(fitted(target[kept], source[kept]) - source[kept])
        return moves

    def resampled_moves(self, count: int, seed: int) -> Floats:
        """(resample, landmark, axis), from subjects or pairs drawn with replacement."""
        random, groups = np.random.default_rng(seed), self.choice.groups
        shares = [random.multinomial(len(g), [1 / len(g)] * len(g), count) / len(g) for g in groups]
        shares = shares[:1] * 2 if self.choice.design == "pairs" else shares
        sources, targets = map(np.tensordot, shares, (self.shapes[g] for g in groups), (1, 1))
        sources = fitted(sources, self.ends[0])
        return fitted(targets, sources) - sources


def fitted(moving: Floats, fixed: Floats) -> Floats:
    """(..., landmark, axis) shapes after their least-squares similarity onto `fixed`."""
    centre, moving = fixed.mean(axis=-2, keepdims=True), moving - moving.mean(-2, keepdims=True)
    turned = moving @ closest_orthogonal(moving.mT @ (fixed - centre))
    overlap, size = (
        (turned * each).sum((-2, -1), keepdims=True) for each in (fixed - centre, turned)
    )
    return centre + turned * overlap / np.maximum(size, np.finfo(float).tiny)


def mean_pair(cohort: Cohort, settings: GrowthSettings, observe: Observer) -> MeanPair:
    from compute.preparation.prepare import prepare

    chosen, notes = _chosen(cohort, settings)
    aligned = settings.model == "calibrated"
    options = {"missing_landmarks": settings.missing_landmarks, "mirror": settings.mirror}
    preparation = PreparationSettings.parse(
        {"align": "similarity" if aligned else "none"} | options
    )
    prepared = prepare(chosen, preparation, observe)
    prepared.require_usable()
    if not settings.by and len(prepared.cohort) < 2:
        raise InputError("One of the two shapes lacks a landmark. Estimate it or drop that point.")
    findings = [each for each in prepared.cohort.findings if each.code != "unaligned"]
    kept = replace(prepared.cohort, findings=findings)
    choice = choose(kept, settings)
    shapes = np.array([all_points(specimen) for specimen in kept.specimens])
    if aligned:
        shapes = _as_the_source(shapes, choice.sources, prepared.transforms)
    present = np.isfinite([all_points(specimen) for specimen in chosen.specimens]).all(axis=2)
    used = (
        present.all(axis=0) if settings.missing_landmarks == "drop-point" else present.any(axis=0)
    )
    pair = MeanPair(choice, kept, shapes, aligned, np.flatnonzero(used) + 1, notes)
    return _checked(_without_repeats(pair) if aligned else pair)


def _chosen(cohort: Cohort, settings: GrowthSettings) -> tuple[Cohort, list[str]]:
    """The subjects at both ends, each as one set of landmarks."""
    choice, notes = choose(cohort, settings), []
    subjects = choice.sources + choice.targets
    if settings.paired_by:
        everyone = choose(cohort, settings.model_copy(update={"paired_by": None}))
        if single := len(everyone.sources + everyone.targets) - len(subjects):
            notes.append(f"Left out for lack of a partner: {counted(single, 'subject')}.")
    chosen = cohort.select(subjects)
    objects = _objects(chosen.specimens[0], settings.landmarks)
    if any(chosen.specimens[0][name].kind != "landmarks" for name in objects):
        notes.append("The points of a curve or surface were taken to correspond, in their order.")
    specimens = [
        _as_landmarks(*each, objects) for each in zip(chosen.names, chosen.specimens, strict=True)
    ]
    if not settings.by:
        _require_alike(chosen.names, specimens)
    # A file that could not be read may belong to either group, but not to a pair that was found.
    findings = [f for f in chosen.findings if settings.by or f.subject in (*chosen.names, "")]
    return replace(chosen, specimens=specimens, findings=findings), notes


def _objects(specimen: Specimen, wanted: str | None) -> list[str]:
    if wanted and wanted not in specimen:
        raise InputError(f"There is no object '{wanted}'. Choose one of: {listed(list(specimen))}.")
    for kind in ("landmarks", "curves"):
        if names := [wanted] if wanted else [n for n, m in specimen.items() if m.kind == kind]:
            return names
    raise InputError("Growth is found from landmarks, and these are surfaces. Add landmark files.")


def _as_landmarks(subject: str, specimen: Specimen, objects: list[str]) -> Specimen:
    if lacking := [name for name in objects if name not in specimen]:
        raise InputError(
            f"{subject} lacks the object '{lacking[0]}'. Add it or exclude the subject."
        )
    if len({specimen[name].dimension for name in objects}) > 1:
        raise InputError(f"{subject} mixes 2D and 3D landmarks. Name one object to use.")
    points = all_points({name: specimen[name] for name in objects})
    if len(points) > MOST_LANDMARKS:
        raise InputError(
            f"{subject} has {len(points):,} points, and growth takes at most {MOST_LANDMARKS}. "
            "Use fewer, which must correspond between the subjects."
        )
    return {"shape": landmarks(points)}


def _require_alike(names: Sequence[str], specimens: Sequence[Specimen]) -> None:
    first, second = (form_of(specimen["shape"]) for specimen in specimens)
    if first != second:
        raise InputError(
            f"{names[0]} has {first}, and {names[1]} has {second}. "
            "Give both the same landmarks in the same order."
        )


def _as_the_source(shapes: Floats, sources: list[int], transforms: Floats) -> Floats:
    """Aligned shapes at the position, pose and size that the sources have in their files."""
    back, centre = np.linalg.inv(transforms[sources]), shapes[sources].mean(axis=(0, 1))
    linears, shifts = back[:, :-1, :-1], back[:, :-1, -1]
    turn = closest_orthogonal(linears.mean(axis=0), int(np.sign(np.linalg.det(linears)).max()))
    size = np.linalg.norm(linears[:, 0], axis=1).mean()
    return size * (shapes - centre) @ turn.T + (linears @ centre + shifts).mean(axis=0)


def _without_repeats(pair: MeanPair) -> MeanPair:
    """A landmark that is listed twice would pass for proof that there is no noise."""
    both = np.hstack(pair.ends)
    same = np.abs(both[:, None] - both).max(axis=2) <= _SAME * radius_of(pair.ends[0])
    repeated = np.tril(same, -1).any(axis=1)
    if not repeated.any():
        return pair
    numbers = listed([str(number) for number in pair.numbers[repeated]])
    note = f"Landmarks that repeat an earlier one in both shapes were left out: {numbers}."
    shapes, notes = pair.shapes[:, ~repeated], [*pair.notes, note]
    return replace(pair, shapes=shapes, numbers=pair.numbers[~repeated], notes=notes)


def _checked(pair: MeanPair) -> MeanPair:
    source, target = pair.ends
    if np.abs(target - source).max() <= _SAME * radius_of(source):
        same = "the same but for position, rotation and size" if pair.aligned else "identical"
        cure = " The paper model keeps those differences." if pair.aligned else ""
        raise InputError(f"The two shapes are {same}, so there is no growth to find.{cure}")
    return pair
