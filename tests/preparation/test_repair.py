import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from compute.preparation.topology import components
from compute.preparation.winding import wind
from compute.shapes.mesh import Mesh
from tests.preparation.making import (
    bone,
    flipped,
    found,
    joined,
    meshes_of,
    outline,
    prepared,
    scaled,
    sphere,
)

BONE = bone()


def with_cells(*cells):
    return Mesh(BONE.points, np.r_[BONE.cells, cells])


def soup(mesh):
    corners = mesh.points[mesh.cells.ravel()]
    return Mesh(corners, np.arange(len(corners)).reshape(mesh.cells.shape))


def volume(mesh):
    return (mesh.vectors() * mesh.centres()).sum() / 3


FAULTS = {
    "zero-area-cells": with_cells([0, 0, 1]),
    "duplicate-cells": with_cells(BONE.cells[7]),
    "duplicate-vertices": soup(BONE),
    "flaps": with_cells([0, 1, 200], [1, 0, 200]),
    "specks": joined(BONE, scaled(sphere(20), 0.05, 9)),
    "unused-points": Mesh(np.r_[BONE.points, [[9, 9, 9]]], BONE.cells),
    "winding": flipped(BONE),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_named_and_repaired_in_a_copy(code):
    mesh = FAULTS[code]
    before = mesh.points.tobytes() + mesh.cells.tobytes()
    result = prepared([mesh, bone(1)])
    assert found(result) == {("s0", "repaired", code)}
    repaired = meshes_of(result)[0]
    assert (len(repaired.points), len(repaired.cells)) == (len(BONE.points), len(BONE.cells))
    assert volume(repaired) == pytest.approx(volume(BONE))
    assert mesh.points.tobytes() + mesh.cells.tobytes() == before


def test_full_resolution_repairs_nothing():
    result = prepared([FAULTS["specks"], flipped(bone(1))], full_resolution=True, align="none")
    assert np.array_equal(meshes_of(result)[0].points, FAULTS["specks"].points)
    assert np.array_equal(meshes_of(result)[1].cells, flipped(bone(1)).cells)


@pytest.mark.parametrize(("broken", "severity"), [(1, "repaired"), (100, "error")])
def test_a_few_nan_points_are_cut_out_and_many_are_an_error(broken, severity):
    mesh = bone(count=600)
    mesh.points[:broken, 1] = np.nan
    assert found(prepared([mesh, bone(1)])) == {("s0", severity, "not-finite")}


@pytest.mark.parametrize("mesh", [BONE, outline()])
@given(seed=st.integers(0, 2**32), share=st.floats(0, 1))
def test_any_winding_of_a_closed_shape_comes_out_facing_outward(mesh, seed, share):
    turn = np.random.default_rng(seed).random((len(mesh.cells), 1)) < share
    wound = wind(Mesh(mesh.points, np.where(turn, mesh.cells[:, ::-1], mesh.cells)))
    assert wound.mesh.vectors() == pytest.approx(mesh.vectors())
    assert wound.turned == pytest.approx(turn.mean())


def test_the_wall_of_a_cavity_faces_into_it():
    hollow = wind(joined(sphere(), scaled(sphere(), 0.5))).mesh
    assert volume(hollow) == pytest.approx(volume(sphere()) * 7 / 8)


def test_open_shapes_end_up_facing_the_same_way():
    halves = [Mesh(bone(s).points, BONE.cells[sphere().centres()[:, 2] > 0]) for s in range(3)]
    arcs = [Mesh(outline(s).points, outline().cells[:50]) for s in range(3)]
    for first, *others in (halves, arcs):
        meshes = meshes_of(prepared([flipped(first), *others]))
        assert all((meshes[0].vectors() * each.vectors()).sum() > 0 for each in meshes)


def test_a_one_sided_band_is_pointed_out():
    angle = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    cells = (np.arange(9)[:, None] + np.arange(3)) % 9
    band = Mesh(np.c_[np.cos(2 * angle), np.sin(2 * angle), np.sin(angle)], cells)
    assert ("s0", "warning", "one-sided") in found(prepared([band]))


def test_loose_segments_are_joined_but_curves_that_meet_head_on_keep_their_directions():
    assert len(meshes_of(prepared([soup(outline())]))[0].points) == len(outline().points)
    arc = Mesh([[0, 0], [1, 1], [2, 1]], [[0, 1], [1, 2]])
    assert not found(prepared([joined(arc, scaled(arc, [-1, 1]))]))


def test_a_fault_that_every_file_has_is_said_once():
    result = prepared([flipped(outline(s)) for s in range(5)])
    assert found(result) == {("", "repaired", "winding")}


@given(links=st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=30))
def test_components_are_labelled_as_scipy_labels_them(links):
    first, second = np.array(links).T
    graph = coo_array((np.ones(len(links)), (first, second)), shape=(20, 20))
    assert np.array_equal(components(20, first, second), connected_components(graph, False)[1])
