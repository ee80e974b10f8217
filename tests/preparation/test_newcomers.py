"""Specimens that are read apart from their cohort: new ones, templates and the other of a pair."""

import numpy as np
import pytest
from PIL import Image

from compute.analyses.atlas import build_atlas, plan_atlas
from compute.analyses.place import place
from compute.analyses.register import register
from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.files.contours import outlined
from compute.files.outlines import joined
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, PreparationSettings
from compute.progress import unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import landmarks
from tests.images.blobs import pictured

NAMES = np.array(list("abcdef"))
SHAPE = np.array([[0, 0], [9, 0], [11, 4], [6, 9], [1, 7], [4, 3.0]])
SHAPES = SHAPE + np.random.default_rng(0).normal(0, 0.2, (8, *SHAPE.shape))
SHUFFLED = [3, 5, 0, 4, 2, 1]


def cohort_of(*meshes):
    return Cohort([f"s{s}" for s in range(len(meshes))], [{"shape": mesh} for mesh in meshes])


def named(points, order=slice(None)):
    return landmarks(points[order], NAMES[order].tolist())


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    """Nobody has landmark `f`, so the atlas has five."""
    lacking = np.where((NAMES == "f")[:, None], np.nan, SHAPES)
    return build_atlas(cohort_of(*map(named, lacking)), tmp_path_factory.mktemp("atlas"))


def test_a_new_specimens_landmarks_are_matched_by_name(atlas, tmp_path):
    new = cohort_of(landmarks(SHAPES[0, :5]), named(SHAPES[0], SHUFFLED))
    placed = place(atlas, tmp_path, specimens=new)
    np.testing.assert_allclose(placed.momenta[1], placed.momenta[0], atol=1e-6)
    assert {each.subject for each in placed.findings if each.code == "landmark-order"} == {"s1"}


def test_a_new_specimen_with_other_names_in_another_order_is_refused(atlas, tmp_path):
    with pytest.raises(InputError, match="s0: Has the landmarks z, where the others have e"):
        place(atlas, tmp_path, specimens=cohort_of(landmarks(SHAPE[:5], "bacdz")))


def test_a_templates_landmarks_are_matched_by_name():
    cohort, template = cohort_of(*map(named, SHAPES)), {"other": named(SHAPE, SHUFFLED)}
    plan = plan_atlas(cohort, FitSettings(), unobserved, template)[1]
    np.testing.assert_allclose(plan.problem.template["shape"].points, SHAPE, atol=0.5)


@pytest.mark.parametrize("kept", [True, False])
def test_a_subject_placed_anew_gets_the_pose_that_it_had(tmp_path, kept):
    """The template is another shape than the mean, as any fitted one is."""
    angles, rng = np.arange(60) * np.pi / 30, np.random.default_rng(0)
    waves = np.cos(np.arange(2, 5)[:, None] * angles + rng.normal(0, 0.5, (5, 3, 1)))
    circle = np.c_[np.cos(angles), np.sin(angles)]
    rings = (1 + np.array([0.3, 0.2, 0.1]) @ waves)[..., None] * circle
    cohort = cohort_of(*(joined(ring @ [[0, -1], [1, 0]], closed=True) for ring in rings))
    atlas = build_atlas(cohort, tmp_path / "atlas", FitSettings(max_iterations=3))
    if not kept:
        (atlas.folder / "alignment.npz").unlink()
    placed = place(atlas, tmp_path / "placed", specimens=cohort)
    for new, known in zip(placed.targets, atlas.targets, strict=True):
        np.testing.assert_allclose(new["shape"].points, known["shape"].points, atol=0.01)


def test_images_compared_by_their_outlines_make_an_atlas_that_takes_more(tmp_path):
    cohort = cohort_of(*(outlined(pictured(swelling=each)) for each in (0, 0.1, 0.2, 0.3)))
    atlas = build_atlas(cohort, tmp_path / "atlas", FitSettings(metric="varifold"))
    placed = place(atlas, tmp_path / "placed", specimens=cohort.select([3]))
    assert placed.residuals[0] < atlas.summary["distances"]["before"][3] / 2


def test_a_segmentation_beside_an_image_is_placed_as_it_was_fitted(tmp_path):
    for size in range(5, 9):
        (subject := tmp_path / f"cohort/s{size}").mkdir(parents=True)
        labels = np.zeros((24, 24), "u1")
        labels[6:18, 4:10], labels[6:18, 10 : 10 + size] = 1, 2
        Image.fromarray(labels).save(subject / "parts.png")
        Image.fromarray(np.uint8(200) * (labels > 0)).save(subject / "scan.png")
    cohort = read_cohort(tmp_path / "cohort")
    atlas = build_atlas(cohort, tmp_path / "atlas", FitSettings(max_iterations=1))
    new = read_cohort(tmp_path / "cohort", labels=atlas.labels_for(None))
    assert [bool(mesh.image) for mesh in new.specimens[0].values()] == [False, False, True]


def test_an_image_is_called_one(tmp_path):
    with pytest.raises(InputError, match="has an image in 2D, the others 6 landmarks in 2D"):
        register(cohort_of(outlined(pictured()), landmarks(SHAPE)), tmp_path)


@pytest.mark.parametrize(("align", "severity"), [("rigid", "error"), ("similarity", "warning")])
def test_a_size_in_pixels_stops_a_fit_that_keeps_size(tmp_path, align, severity):
    """Its factor is near 100, which must not pass for a change of unit."""
    records = ["LM=6\n" + "".join(f"{x:.0f} {y:.0f}\n" for x, y in 90 * s + 500) for s in SHAPES]
    (tmp_path / "a.tps").write_text("SCALE=0.011\n".join(records))
    findings = prepare(read_cohort(tmp_path), PreparationSettings(align=align)).cohort.findings
    assert [each.severity for each in findings if each.code == "no-scale"] == [severity]
