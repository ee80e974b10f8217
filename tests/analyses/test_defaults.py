"""Atlases with every setting suggested."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.analyses.atlas import build_atlas
from compute.analyses.check import check
from compute.analyses.preview import preview
from compute.files.cohorts import read_cohort
from compute.preparation.plan import plan_fit
from compute.preparation.settings import FitSettings
from compute.preparation.suggestions import radius
from compute.shapes.cohort import Cohort
from compute.shapes.distance import mean_distance
from compute.shapes.mesh import all_points, landmarks, with_points
from tests.atlas.problems import ellipsoid, outline


def scaled(specimens, factor):
    return [with_points(each, all_points(each) * factor) for each in specimens]


def varied(mesh, count=5):
    stretches = 1 + 0.1 * np.random.default_rng(0).normal(size=(count, mesh.dimension))
    return [{"shape": mesh.moved_to(mesh.points * each)} for each in stretches]


@pytest.mark.parametrize(
    ("mesh", "noise_power"),
    [(landmarks(outline(9).points), 0), (outline(50), 0), (ellipsoid(99), 1)],
)
@given(factor=st.floats(1e-3, 1e3), copies=st.integers(1, 3))
def test_suggestions_follow_the_unit_and_ignore_the_cohorts_size(mesh, noise_power, factor, copies):
    specimens = varied(mesh)
    one = plan_fit(FitSettings(), specimens).settings
    other = plan_fit(FitSettings(), scaled(specimens[::-1], factor) * copies).settings
    assert other.deformation_width == pytest.approx(one.deformation_width * factor, rel=1e-3)
    assert other.noise == pytest.approx(one.noise * factor**noise_power, rel=0.01)


@pytest.mark.parametrize("name", ["ape_crania_3d", "hominin_skull_curves", "brain_structures"])
def test_the_template_ignores_unit_and_order(shared, tmp_path, name):
    cohort = read_cohort(shared / "data/cohorts" / name)
    shuffled = cohort.select(np.random.default_rng(1).permutation(len(cohort)).tolist())
    one = build_atlas(cohort, tmp_path / "a")
    other = build_atlas(
        replace(shuffled, specimens=scaled(shuffled.specimens, 1000)), tmp_path / "b"
    )
    before, after = map(np.mean, one.summary["distances"].values())
    assert one.summary["converged"]
    assert after < before / 4
    size = radius(list(one.template.values()))
    for key, mesh in scaled([other.template], 1e-3)[0].items():
        assert mean_distance(mesh, one.template[key]) < 0.005 * size


def test_a_preview_and_a_check_use_the_whole_cohorts_settings(shared, tmp_path):
    cohort = read_cohort(shared / "data/cohorts/macaque_skulls_3d")
    brief, plan = preview(cohort, tmp_path / "a"), check(cohort, tmp_path / "b").plan(FitSettings())
    assert brief.summary["subjects"] == len(brief.cohort) == 4
    assert brief.summary["settings"]["noise"] == pytest.approx(plan.settings.noise)


def test_the_atlas_does_not_depend_on_the_first_template_or_its_pose(tmp_path):
    lopsided = outline(60).moved_to(outline(60).points * [1, 1.6])
    specimens = varied(lopsided)
    cohort, turn = Cohort("abcde", specimens), np.array([[0.6, 0.8], [-0.8, 0.6]])
    start = {"shape": lopsided.moved_to(specimens[3]["shape"].points @ turn + 9)}
    one, other = (
        build_atlas(cohort, tmp_path / "a"),
        build_atlas(cohort, tmp_path / "b", template=start),
    )
    assert mean_distance(one.template["shape"], other.template["shape"]) < 0.015 * radius(
        [lopsided]
    )
