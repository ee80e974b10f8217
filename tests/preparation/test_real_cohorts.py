from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from compute.files.cohorts import read_cohort
from compute.preparation.prepare import prepare
from compute.preparation.procrustes import place_landmarks
from compute.preparation.settings import PreparationSettings
from tests.preparation.making import (
    disagreement,
    flipped,
    meshes_of,
    posed,
    prepared,
    random_turns,
    turns_of,
)


def alignment_points(path):
    points = ElementTree.parse(path).iter("point")
    return [[float(point.findtext(axis)) for axis in "xyz"] for point in points]


def test_mandibles_in_any_pose_align_as_their_unused_points_would(shared):
    folder = shared / "data/cohorts/mouse_mandibles"
    cohort = read_cohort(folder)
    points = np.array([alignment_points(folder / f"{name}.mps") for name in cohort.names])
    truth = place_landmarks(points, None, keep_size=True).rotations
    meshes = [specimen["shape"] for specimen in cohort.specimens]
    for turns in (np.tile(np.eye(3), (17, 1, 1)), random_turns(17, 3)):
        errors = disagreement(turns_of(prepared(posed(meshes, turns))) @ turns @ truth.mT)
        assert errors.max() < 3
        assert np.median(errors) < 1.5


def test_molars_come_out_the_same_whichever_way_they_are_wound(shared):
    molars = read_cohort(shared / "data/cohorts/primate_molars").specimens[::8]
    meshes = [specimen["shape"] for specimen in molars]
    mixed = [flipped(mesh) if s % 3 else mesh for s, mesh in enumerate(meshes)]
    results = meshes_of(prepared(meshes))
    for one, other in zip(results, meshes_of(prepared(mixed)), strict=True):
        assert np.array_equal(one.cells, other.cells)
        assert one.points == pytest.approx(other.points, abs=1e-6)
    assert len({np.sign(each.vectors()[:, 2].sum()) for each in results}) == 1


@pytest.mark.parametrize(
    "name",
    [
        "ape_crania_3d",
        "ape_skulls_2d",
        "brain_structures",
        "hominin_skull_curves",
        "macaque_skulls_3d",
        "mouse_vertebra_outlines",
        "mouse_vertebrae_2d",
        "rat_skull_growth_2d",
        "schizophrenia_2d",
        "small_bundles",
    ],
)
def test_a_sound_cohort_raises_no_alarm(shared, name):
    cohort = replace(read_cohort(shared / "data/cohorts" / name), findings=[])
    findings = prepare(cohort, PreparationSettings()).cohort.findings
    assert not [each for each in findings if each.severity in ("warning", "error")]
