"""Bundles in a fit: neither the direction nor the number of their streamlines may count."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from compute.analyses.atlas import build_atlas
from compute.analyses.frozen import register_in
from compute.analyses.register import register
from compute.attachment.distances import Attachment, distance_to
from compute.attachment.streamlines import count_streamlines, even_weights
from compute.deformation.frame import Frame
from compute.files.cohorts import read_cohort
from compute.preparation import budget
from compute.preparation.plan import plan_fit
from compute.preparation.settings import FitSettings, MachineSettings
from compute.progress import unobserved
from compute.shapes.cohort import Cohort
from tests.fibres.bundles import (
    bundle,
    corners_of,
    joined,
    lines_of,
    planted_cohort,
    reversed_at_random,
)
from tests.preparation.making import meshes_of, prepared


def by_streamline(mesh):
    starts = np.r_[True, mesh.cells[1:, 0] != mesh.cells[:-1, 1]]
    return even_weights(mesh, count_streamlines(mesh))[starts]


def test_weights_ignore_pose_unit_and_direction():
    mesh = bundle(60)
    moved = mesh.moved_to(Rotation.from_rotvec([1, 2, 3]).apply(mesh.points) * 1000 + 5e4)
    found = by_streamline(reversed_at_random(moved, np.random.default_rng(0)))
    np.testing.assert_allclose(found, by_streamline(mesh), rtol=1e-6)


def test_a_side_with_three_times_the_streamlines_weighs_far_less_than_that():
    rng, rod = np.random.default_rng(0), np.linspace([0, 0, 0], [50, 0, 0], 5)
    places = np.r_[
        rng.uniform([0, 0, 0], [0, 9, 4], (1200, 3)), rng.uniform(0, [0, 9, 4], (400, 3))
    ]
    places[1200:, 1] *= -1
    weights = by_streamline(joined([rod + place for place in places]))
    assert weights.sum() == pytest.approx(1600)
    assert weights[:1200].sum() / weights[1200:].sum() < 1.7


def test_identical_streamlines_and_a_lone_one_weigh_one_each():
    for count in (1, 30):
        assert by_streamline(joined(lines_of(bundle(1)) * count)) == pytest.approx(np.ones(count))


@pytest.mark.parametrize("metric", ["current", "varifold"])
def test_the_weighed_distance_has_an_exact_gradient(metric):
    source, frame = bundle(25), Frame(np.zeros(3), 8, np.float64)
    attachment = Attachment(metric, 1, 5, balanced=True)
    distance = distance_to([bundle(60, 1, bend=3)], attachment, frame, source)
    corners = corners_of(source, frame)
    direction = np.random.default_rng(0).normal(size=corners.shape)
    ahead, behind = (distance(corners + h * direction)[0][0] for h in (1e-6, -1e-6))
    slope = np.vdot(distance(corners)[1], direction)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


def test_a_source_with_more_streamlines_than_its_target_is_hardly_moved(tmp_path):
    lines = lines_of(bundle(900, samples=(22, 26)))
    pair = Cohort(["all", "third"], [{"arch": joined(lines)}, {"arch": joined(lines[::3])}])
    result = register(pair, tmp_path, FitSettings(align="none"))
    assert count_streamlines(result.template["arch"]) < 800
    moves = result.fit(0)["arch"].points - result.template["arch"].points
    assert np.linalg.norm(moves, axis=1).mean() < 0.6


def test_an_atlas_s_own_subject_is_placed_where_it_was_fitted(tmp_path):
    cohort = planted_cohort("whole", count=60, subjects=4)[0]
    atlas = build_atlas(cohort, tmp_path, FitSettings(align="none"))
    placed = register_in(atlas, cohort.select([1]), MachineSettings(), None, unobserved)
    points = atlas.template["arch"].points
    own, again = (atlas.deformation.carry(m, points) for m in (atlas.momenta[1], placed.momenta[0]))
    assert np.linalg.norm(again - own) < 0.15 * np.linalg.norm(own - points)


def test_subjects_keep_their_streamlines_and_only_the_template_is_thinned():
    meshes = meshes_of(prepared([bundle(2000), bundle(1000, 1)], align="none"))
    assert list(map(count_streamlines, meshes)) == [2000, 1000]
    targets = [{"shape": mesh} for mesh in meshes]
    template = plan_fit(FitSettings(), targets).problem.template
    assert len(template["shape"].cells) == pytest.approx(budget.BUDGET, rel=0.05)
    assert budget.with_light_bundles(template, ["shape"])["shape"] is template["shape"]


def test_huge_bundles_keep_their_relative_density(monkeypatch):
    monkeypatch.setattr(budget, "MOST_STREAMLINES", 150)
    meshes = meshes_of(prepared([bundle(400), bundle(200, 1)], align="none"))
    assert list(map(count_streamlines, meshes)) == pytest.approx([200, 100], abs=2)


@pytest.mark.parametrize(
    ("count", "given", "evened"),
    [
        (30, {}, True),
        (6, {}, False),
        (30, {"full_resolution": True}, False),
        (30, {"streamlines": "plain"}, False),
        (6, {"objects": {"arch": {"streamlines": "even"}}}, True),
    ],
)
def test_only_bundles_are_evened_and_the_settings_say_so(count, given, evened):
    plan = plan_fit(FitSettings(**given), [{"arch": bundle(count, seed)} for seed in range(2)])
    assert plan.problem.attachments["arch"].balanced == evened
    assert (plan.settings.objects["arch"].streamlines == "even") == evened


@pytest.mark.parametrize("metric", [None, "current"])
def test_reversing_real_streamlines_at_random_changes_nothing(shared, tmp_path, metric):
    cohort, rng = read_cohort(shared / "data/cohorts/small_bundles"), np.random.default_rng(0)
    mixed = [{n: reversed_at_random(m, rng) for n, m in each.items()} for each in cohort.specimens]
    settings = FitSettings(metric=metric, max_iterations=6)
    plain = build_atlas(cohort, tmp_path / "plain", settings)
    other = build_atlas(replace(cohort, specimens=mixed), tmp_path / "mixed", settings)
    np.testing.assert_array_equal(other.momenta, plain.momenta)
    assert plain.summary["objective"] < 0.8 * plain.summary["trace"][0][1]
