"""Synthetic images with the faults of real ones give the outline of a clean one, or a finding."""

import nibabel
import numpy as np
import pytest
from PIL import Image as Pillow

from compute.files.cohorts import read_cohort
from compute.preparation import images
from compute.preparation.prepare import prepare
from compute.preparation.settings import PreparationSettings
from compute.shapes.distance import mean_distance


def egg(side=80, axes=2, share=0.15):
    grid = np.moveaxis(np.indices([side] * axes) - side / 2, 0, -1) / (side * share)
    grid[..., 1] += 0.3 * grid[..., 0] ** 2
    return 1.0 * (np.linalg.norm(grid / [1, 0.6, 0.5][:axes], axis=-1) < 1)


@pytest.fixture
def read(tmp_path):
    def cohort_of(*volumes):
        for number, values in enumerate(volumes):
            nibabel.Nifti1Image(values.astype("f4"), np.eye(4)).to_filename(
                tmp_path / f"{number}.nii"
            )
        return read_cohort(tmp_path)

    return cohort_of


def noisy(values):
    return values + np.random.default_rng(0).normal(0, 0.3, values.shape)


def with_a_hot_voxel(values):
    values[3, 3] = 1e6
    return values


def in_a_scanner(values):
    return np.where(np.hypot(*(np.indices(values.shape) - 40)) < 38, 1200 * values - 1000, -3024)


@pytest.mark.parametrize("spoil", [noisy, lambda v: -noisy(v), with_a_hot_voxel, in_a_scanner])
def test_the_outline_is_the_anatomy(read, spoil):
    clean, spoilt = (each["shape"] for each in read(egg(), spoil(egg())).specimens)
    assert mean_distance(clean, spoilt) < 0.5


def test_a_hot_voxel_does_not_set_the_grey_scale(read):
    image = read(with_a_hot_voxel(egg())).specimens[0]["shape"].image
    np.testing.assert_array_equal(images.normalised(image).values, egg())


def test_a_negative_among_positives_is_an_error(read):
    cohort = read(egg(), 1 - egg(share=0.16), egg(share=0.17))
    findings = prepare(cohort, PreparationSettings()).cohort.findings
    assert [(each.severity, each.code, each.subject) for each in findings] == [
        ("error", "negative", "1")
    ]


@pytest.mark.parametrize("inner", [1, 16])
def test_a_segmentation_gives_an_object_for_each_label_unless_told(read, tmp_path, inner):
    labelled = egg() + inner * egg(share=0.08)
    cohort = read(labelled, labelled)
    assert list(cohort.specimens[0]) == ["label 1", f"label {1 + inner}"]
    assert [(each.severity, each.code) for each in cohort.findings] == [("note", "labels")]
    assert read_cohort(tmp_path, labels=False).specimens[0]["shape"].image


def test_masks_and_smooth_shades_stay_images(read):
    rimmed = 127 * (egg(share=0.16) + egg())
    shaded = (40 - np.hypot(*(np.indices((400, 400)) - 200)) / 4).clip(0).round()
    drawn = 200 - 100 * (egg() + egg(share=0.08))
    assert all(each["shape"].image for each in read(egg(), rimmed, shaded, drawn).specimens)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_shape_on_a_transparent_ground_is_seen(tmp_path, ink):
    pixels = np.dstack([np.full((80, 80, 3), ink), 255 * egg()])
    Pillow.fromarray(pixels.astype("u1")).save(tmp_path / "a.png")
    values = read_cohort(tmp_path).specimens[0]["shape"].image.values
    np.testing.assert_array_equal(values == ink, egg().T == 1)


def test_a_large_image_is_reduced_before_its_grey_scale_is_found(read, monkeypatch):
    sizes = []
    monkeypatch.setattr(images, "MOST_VOXELS", 400)
    monkeypatch.setattr(images, "_POSING_VOXELS", 400)
    monkeypatch.setattr(images, "normalised", lambda i: sizes.append(i.values.size) or i)
    prepare(read(egg()), PreparationSettings())
    assert 0 < max(sizes) < 1000
