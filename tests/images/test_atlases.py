from dataclasses import replace

import nibabel
import numpy as np
import pytest

from compute.analyses.atlas import build_atlas
from compute.analyses.register import register
from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.files.contours import outlined
from compute.files.images import write_nifti
from compute.files.limits import LimitError, Limits
from compute.preparation.prepare import prepare
from compute.preparation.settings import FitSettings, PreparationSettings
from compute.shapes.cohort import Cohort
from compute.shapes.distance import mean_distance
from compute.shapes.image import Image
from compute.shapes.mesh import landmarks
from tests.images.blobs import pictured

SWELLINGS = (-0.8, 0.0, 0.9)
GIVEN = FitSettings(deformation_width=5, align="none")


def cohort_of(images):
    return Cohort([f"s{s}" for s in range(len(images))], [{"shape": outlined(i)} for i in images])


def stored_otherwise(image):
    """The same voxels, with the axes in reverse order and the first of them flipped."""
    grid = image.voxel_to_world[:, [*reversed(range(image.dimension)), -1]].copy()
    grid[:, -1] += grid[:, 0] * (image.values.shape[-1] - 1)
    grid[:, 0] *= -1
    return Image(image.values.T[::-1], grid)


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    images = [pictured(3, swelling=each) for each in SWELLINGS]
    return images, build_atlas(cohort_of(images), tmp_path_factory.mktemp("volumes"), GIVEN)


def test_the_template_is_the_middle_volume_and_the_jacobians_show_the_swelling(volumes):
    images, atlas = volumes
    assert atlas.summary["converged"]
    assert atlas.summary["smallest_jacobian"] > 0
    assert mean_distance(atlas.template["shape"], outlined(images[1])) < 0.1  # of a voxel
    files = [nibabel.load(atlas.folder / f"nifti/jacobian_000{s}.nii.gz") for s in (1, 3)]
    lump = tuple(np.linalg.solve(files[0].affine, [3, 1, 0, 1])[:3].round().astype(int))
    assert files[0].get_fdata()[lump] < 0.8
    assert files[1].get_fdata()[lump] > 1.2


def test_other_axes_and_grey_scales_give_the_same_atlas(volumes, tmp_path):
    images, atlas = volumes
    for s, image in enumerate(images):
        image = image.with_values(image.values * 100 * (s + 1) - 40)
        write_nifti(tmp_path / f"s{s}.nii.gz", stored_otherwise(image) if s else image)
    other = build_atlas(read_cohort(tmp_path), tmp_path / "out", GIVEN)
    assert other.summary["objective"] == pytest.approx(atlas.summary["objective"], rel=0.02)
    assert mean_distance(other.template["shape"], atlas.template["shape"]) < 0.02


def test_other_spacings_give_the_same_differences_between_subjects(volumes, tmp_path):
    _, atlas = volumes
    spacings = np.array([[0.7, 0.7, 1.2], [0.8, 0.8, 0.8], [1.1, 0.6, 0.9]])
    images = [pictured(3, *each) for each in zip(spacings, SWELLINGS, strict=True)]
    other, points = build_atlas(cohort_of(images), tmp_path, GIVEN), atlas.template["shape"].points
    mine, theirs = (each.deformation.carry(each.momenta, points) for each in (atlas, other))
    mine, theirs = mine - mine.mean(axis=0), theirs - theirs.mean(axis=0)
    assert np.linalg.norm(mine - theirs) < 0.1 * np.linalg.norm(mine)


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("turn", [0.3, 2.5])
def test_images_are_aligned_from_any_pose(dimension, turn):
    source, target = pictured(dimension), pictured(dimension, turn=turn, shift=1.0)
    prepared = prepare(
        cohort_of([target]), PreparationSettings(), reference={"shape": outlined(source)}
    )
    assert abs(prepared.cohort.specimens[0]["shape"].image.values - source.values).max() < 0.15


def test_an_image_and_landmarks_are_fitted_together(tmp_path):
    pair = cohort_of([pictured(), pictured(swelling=1.0)])
    for specimen, x in zip(pair.specimens, (-9.0, -10.0), strict=True):
        specimen["marks"] = landmarks([[x, 9.0]])
    result = register(pair, tmp_path, GIVEN)
    fitted = result.fit(0)
    assert fitted["marks"].points[0] == pytest.approx([-10, 9], abs=0.1)
    target = pair.specimens[1]["shape"]
    assert (
        mean_distance(fitted["shape"], target) < mean_distance(result.template["shape"], target) / 2
    )


def test_a_large_grid_is_made_coarser_and_gaps_are_filled(monkeypatch):
    monkeypatch.setattr("compute.preparation.images.MOST_VOXELS", 200)
    holed = pictured()
    holed.values[0, :3] = np.nan
    prepared = prepare(cohort_of([holed, pictured(swelling=0.5)]), PreparationSettings())
    values = prepared.cohort.specimens[0]["shape"].image.values
    assert values.size < 260
    assert np.isfinite(values).all()
    assert {finding.code for finding in prepared.cohort.findings} == {"nan", "decimated"}


def test_a_mesh_among_images_is_named(tmp_path):
    cohort = cohort_of([pictured(swelling=each) for each in SWELLINGS])
    cohort.specimens[2]["shape"] = replace(cohort.specimens[2]["shape"], image=None)
    with pytest.raises(InputError, match="s2: The shape has curves in 2D, the others an image"):
        build_atlas(cohort, tmp_path)


def test_a_blank_image_is_named(tmp_path):
    write_nifti(tmp_path / "good.nii", pictured(3))
    write_nifti(tmp_path / "blank.nii", Image(np.ones((5, 5, 5)), np.eye(4)))
    with pytest.raises(InputError, match=r"blank\.nii is blank"):
        build_atlas(read_cohort(tmp_path), tmp_path / "out")


def test_real_pictures_need_no_options(shared, tmp_path):
    atlas = build_atlas(read_cohort(shared / "data/cohorts/corpus_callosum_images"), tmp_path)
    before, after = map(np.mean, atlas.summary["distances"].values())
    assert atlas.summary["converged"]
    assert atlas.summary["smallest_jacobian"] > 0
    assert after < 0.8 * before


def test_alignment_brings_pictures_that_came_aligned_closer_still(shared):
    cohort, spreads = read_cohort(shared / "data/cohorts/corpus_callosum_images"), []
    for align in ("none", "rigid"):
        specimens = prepare(cohort, PreparationSettings(align=align)).cohort.specimens
        spreads.append(np.var([each["shape"].image.values for each in specimens], axis=0).sum())
    assert spreads[1] < spreads[0]


def test_compressed_images_count_toward_the_limit_as_unpacked(tmp_path):
    mask = pictured(3).with_values(pictured(3).values.round())
    for s in range(3):
        write_nifti(tmp_path / f"s{s}.nii.gz", mask)
    assert len(read_cohort(tmp_path, limits=Limits(upload_bytes=12 * mask.values.size))) == 3
    with pytest.raises(LimitError, match=r"s2\.nii\.gz"):
        read_cohort(tmp_path, limits=Limits(upload_bytes=10 * mask.values.size))
