import re

import numpy as np
import pytest

from compute.preparation.budget import BUDGET
from compute.preparation.decimation import decimate
from compute.shapes.distance import distances_to
from tests.preparation.making import (
    bone,
    fibre,
    flipped,
    found,
    meshes_of,
    outline,
    prepared,
    scaled,
    sphere,
)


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


def test_many_reduced_subjects_get_one_note():
    result = prepared([outline(s, 400) for s in range(25)])
    assert found(result) == {("", "note", "decimated")}


def test_a_prepared_surface_is_not_reduced_again():
    light = decimate(bone(count=2000), 500)
    assert decimate(light, 480) is light
