import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import procrustes

from compute.kernels.threads import using_threads
from compute.shapes.mesh import Mesh, landmarks
from tests.preparation.making import (
    bone,
    degrees,
    disagreement,
    flipped,
    found,
    loop,
    marks,
    meshes_of,
    outline,
    posed,
    prepared,
    random_turns,
    scaled,
    sphere,
    turns_of,
)

every_kind = pytest.mark.parametrize("make", [bone, outline, marks])
seeds = st.integers(0, 2**32 - 1)


def scattered(make, count, seed=0):
    turns = random_turns(count, make().dimension, seed)
    return posed([make(s) for s in range(count)], turns), turns


@every_kind
@settings(max_examples=4)
@given(seed=seeds)
def test_any_pose_is_undone_by_a_rigid_motion(make, seed):
    meshes, turns = scattered(make, 4, seed)
    result = prepared(meshes)
    assert not found(result)
    assert disagreement(turns_of(result) @ turns).max() < 2
    assert np.linalg.det(turns_of(result)) == pytest.approx(1)
    for before, after, motion in zip(meshes, meshes_of(result), result.transforms, strict=True):
        assert after.points == pytest.approx(before.points @ motion[:-1, :-1].T + motion[:-1, -1])
        assert np.abs(after.points - meshes_of(result)[0].points).max() < 0.5


@every_kind
@pytest.mark.parametrize("count", [2, 5])
def test_the_frame_depends_on_neither_order_nor_unit_nor_winding(make, count):
    meshes = scattered(make, count)[0]
    with using_threads(2):
        changed = meshes_of(prepared([flipped(scaled(mesh, 1000)) for mesh in meshes[::-1]]))
    for mesh, other in zip(meshes_of(prepared(meshes)), changed[::-1], strict=True):
        assert other.points / 1000 == pytest.approx(mesh.points, abs=1e-4)
        assert np.array_equal(other.cells, mesh.cells)


@every_kind
def test_an_aligned_cohort_stays_in_its_frame(make):
    meshes = [scaled(make(s), 1, 50) for s in range(4)]
    for before, after in zip(meshes, meshes_of(prepared(meshes)), strict=True):
        assert np.abs(after.points - before.points).max() < 0.15


def test_symmetric_shapes_that_came_aligned_are_not_turned_over():
    random, ball = np.random.default_rng(0), sphere()
    eggs = [
        ball.moved_to(ball.points * [3, 2, 1] + random.normal(0, 0.03, (300, 3))) for _ in "abcde"
    ]
    assert degrees(turns_of(prepared(eggs))).max() < 3


def test_roundish_outlines_in_random_poses_are_not_taken_for_aligned():
    random, angle = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 100, endpoint=False)
    waves = np.exp(1j * np.outer(np.arange(2, 12), angle))
    radii = 1 + ((random.normal(0, 0.03, (40, 10, 2)) @ [1, 1j]) @ waves).real
    blobs = [loop(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]) for radius in radii]
    turns = random_turns(40, 2)
    again = turns_of(prepared(posed(blobs, turns))) @ turns
    assert np.median(disagreement(again @ turns_of(prepared(blobs)).mT)) < 2


@every_kind
def test_a_lone_subject_stays_where_it_is(make):
    result = prepared([make()])
    assert result.transforms[0] == pytest.approx(np.eye(make().dimension + 1), abs=1e-3)
    assert not found(result)


@every_kind
def test_a_subject_moves_onto_the_reference_which_stays(make):
    result = prepared(scattered(make, 1)[0], reference=make(1))
    assert np.array_equal(result.reference["shape"].points, make(1).points)
    assert np.abs(meshes_of(result)[0].points - make(0).points).max() < 0.2


@pytest.mark.parametrize("direction", [1, -1])
def test_an_open_reference_keeps_its_winding_and_the_subject_takes_it(direction):
    top = bone().cells[sphere().centres()[:, 2] > 0]
    reference = Mesh(bone().points, top[:, ::direction])
    result = prepared([Mesh(bone(1).points, top)], reference=reference)
    assert result.reference["shape"].vectors() == pytest.approx(reference.vectors())
    assert (meshes_of(result)[0].vectors() * reference.vectors()).sum() > 0
    assert ("Template", "repaired", "winding") not in found(result)


@every_kind
def test_a_new_specimen_lands_where_the_cohort_would_have_put_it(make):
    meshes = scattered(make, 4)[0]
    cohort = meshes_of(prepared(meshes))
    placed = meshes_of(prepared([meshes[3]], reference=cohort[0]))[0]
    assert np.abs(placed.points - cohort[3].points).max() < 0.05


@every_kind
def test_rigid_keeps_size_and_similarity_removes_it(make):
    meshes = [scaled(make(), factor) for factor in (1, 1.2, 1.5)]
    for align, sizes in [("rigid", [1, 1.2, 1.5]), ("similarity", [1.2] * 3)]:
        lengths = [
            np.linalg.norm(m.points[0] - m.points[5])
            for m in meshes_of(prepared(meshes, align=align))
        ]
        assert lengths == pytest.approx(
            np.linalg.norm(make().points[0] - make().points[5]) * np.array(sizes)
        )


def test_two_landmark_sets_end_as_close_as_scipy_puts_them():
    meshes = scattered(marks, 2)[0]
    first, second = (mesh.points for mesh in meshes_of(prepared(meshes, align="similarity")))
    chord = ((first - second) ** 2).sum() / ((first - first.mean(axis=0)) ** 2).sum()
    assert chord * (1 - chord / 4) == pytest.approx(procrustes(*(m.points for m in meshes))[2])


def test_objects_move_as_one_and_fix_each_others_pose():
    turns = random_turns(3, 3)
    parts = {
        "a": sphere(),
        "b": scaled(sphere(), 1, [4, 0, 0]),
        "c": scaled(sphere(), 1, [0, 4, 0]),
    }
    moved = {name: posed([mesh] * 3, turns) for name, mesh in parts.items()}
    result = prepared([{name: moved[name][s] for name in parts} for s in range(3)])
    assert disagreement(turns_of(result) @ turns).max() < 1


def test_without_alignment_nothing_moves_and_a_scattered_cohort_is_pointed_out():
    result = prepared(scattered(outline, 4)[0], align="none")
    assert (result.transforms == np.eye(3)).all()
    assert found(result) == {("", "warning", "unaligned")}
    assert not found(prepared([outline(s) for s in range(4)], align="none"))


def test_landmarks_on_one_line_align():
    line = np.outer([0, 1, 3, 4], [1, 0, 0])
    first, second = meshes_of(prepared(posed([landmarks(line)] * 2, random_turns(2, 3))))
    assert first.points == pytest.approx(second.points, abs=1e-6)


def test_landmarks_need_no_heavy_library():
    script = (
        "import sys; from compute.preparation.prepare import *; from compute.shapes.mesh import *\n"
        "shapes = [{'a': landmarks([[0, 0], [1, 0], [0, y]])} for y in (1, 1.1)]\n"
        "prepare(Cohort('ab', shapes), PreparationSettings()).require_usable()\n"
        "print(*{'numba', 'scipy', 'vtkmodules'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
