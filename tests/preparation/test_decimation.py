import re

import numpy as np
import pytest

from compute.preparation.budget import BUDGET
from compute.preparation.decimation import decimate
from compute.preparation.topology import pieces_of
from compute.shapes.distance import distances_to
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


def fibre(seed, count=60):
    along, (x, y) = np.linspace(0, 3, count) ** 1.2, np.random.default_rng(seed).normal(0, 0.1, 2)
    cells = np.arange(count - 1)[:, None] + [0, 1]
    return Mesh(np.c_[np.cos(along) + x, np.sin(along) + y, along / 2], cells)


def test_a_large_surface_meets_the_budget_with_the_error_that_is_reported():
    heavy = bone(count=12_000)
    result = prepared([heavy], align="none")
    light, [note] = meshes_of(result)[0], result.cohort.findings
    assert 0.99 * BUDGET < len(light.cells) <= BUDGET
    assert light.measures().sum() == pytest.approx(heavy.measures().sum(), rel=1e-3)
    worst = float(re.search(r"and (\S+) at most", note.repair)[1])
    assert distances_to(light, heavy.points).max() < 1.05 * worst < 0.01


def test_decimation_does_not_depend_on_the_unit():
    heavy = bone(count=2000)
    assert decimate(scaled(heavy, 1000), 500).points / 1000 == pytest.approx(
        decimate(heavy, 500).points
    )


def test_objects_share_the_budget_and_a_small_one_is_left_alone():
    specimen = {"a": bone(count=6000), "b": scaled(bone(count=5000), 1, 9), "c": sphere()}
    light = prepared([specimen]).cohort.specimens[0]
    assert len(light["c"].cells) == len(sphere().cells)
    assert sum(len(mesh.cells) for mesh in light.values()) == pytest.approx(BUDGET, abs=10)


def test_a_dense_outline_is_thinned_and_stays_closed():
    light = decimate(outline(count=2000), BUDGET)
    assert len(light.cells) == len(light.points) < 200
    assert distances_to(light, outline(count=2000).points).max() < 0.01


def test_thinning_keeps_a_curves_ends_and_ignores_its_direction():
    dense = fibre(0, 500)
    light = decimate(dense, BUDGET).points
    assert len(light) < 100
    assert np.array_equal(light[[0, -1]], dense.points[[0, -1]])
    assert np.array_equal(decimate(flipped(dense), BUDGET).points, light)


def test_large_bundles_keep_their_relative_density():
    fibres = [fibre(s) for s in range(1200)]
    dense, sparse = meshes_of(prepared([joined(*fibres), joined(*fibres[:600])]))
    assert (len(dense.cells) + len(sparse.cells)) / 2 == pytest.approx(BUDGET, rel=0.05)
    assert pieces_of(dense).max() / pieces_of(sparse).max() == pytest.approx(2, rel=0.05)


def test_many_reduced_subjects_get_one_note():
    result = prepared([outline(s, 400) for s in range(25)])
    assert found(result) == {("", "note", "decimated")}
