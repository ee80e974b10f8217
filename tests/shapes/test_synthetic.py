import numpy as np
import pytest

from compute.shapes.distance import distances_to
from compute.shapes.mesh import all_points
from compute.shapes.synthetic import BULGE, demo_anatomy, demo_cohort


def volume(mesh):
    return np.sum(mesh.vectors() * mesh.centres()) / 3


def test_the_demo_is_two_groups_of_eight_and_follows_its_seed():
    cohort = demo_cohort()
    assert cohort.table["group"] == ["control"] * 8 + ["patient"] * 8
    points = [all_points(each.specimens[0]) for each in (cohort, demo_cohort(), demo_cohort(1))]
    assert np.array_equal(points[0], points[1])
    assert not np.array_equal(points[0], points[2])


def test_every_structure_is_closed_faces_outwards_and_is_meshed_afresh():
    specimens = demo_cohort().specimens
    for mesh in (mesh for specimen in specimens for mesh in specimen.values()):
        edges = {*zip(mesh.cells.ravel(), np.roll(mesh.cells, 1, axis=1).ravel(), strict=True)}
        assert edges == {(b, a) for a, b in edges}
        assert volume(mesh) > 0
    assert len({len(all_points(specimen)) for specimen in specimens}) > 8


def test_the_bulge_lies_on_its_structure_and_enlarges_that_alone():
    on = demo_anatomy()[BULGE.structure]
    assert distances_to(on, np.array([BULGE.centre]))[0] < 0.2
    cohort = demo_cohort()
    patients = np.array(cohort.table["group"]) == BULGE.group
    for name in cohort.specimens[0]:
        volumes = np.array([volume(specimen[name]) for specimen in cohort.specimens])
        expected = 1.0
        if name == BULGE.structure:
            expected = volume(on.moved_to(on.points + BULGE.displacement(on.points))) / volume(on)
            assert expected > 1.04
        assert volumes[patients].mean() / volumes[~patients].mean() == pytest.approx(
            expected, abs=0.06
        )
