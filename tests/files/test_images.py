"""Images keep their place in space, and labels become surfaces there."""

import nibabel
import numpy as np
import pytest
import SimpleITK
from PIL import Image

from compute.errors import InputError
from compute.files.cohorts import read_cohort, read_image, read_specimen
from compute.files.limits import LimitError, Limits

AFFINE = np.array([[0, -1.0, 0, 30], [-0.5, 0, 0, -7], [0, 0, 2, 4], [0, 0, 0, 1]])
CENTRES = {1: [0, -17, 28], 5: [18, -17, 28]}
RADIUS = 7
VOLUMES = ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two synthetic balls on a left-handed grid of unequal spacing."""
    folder = tmp_path_factory.mktemp("volumes")
    world = nibabel.affines.apply_affine(AFFINE, np.moveaxis(np.indices((40, 44, 24)), 0, -1))
    balls = (k * (np.linalg.norm(world - at, axis=-1) < RADIUS) for k, at in CENTRES.items())
    nibabel.save(nibabel.Nifti1Image(sum(balls).astype("u1"), AFFINE), folder / "a.nii")
    for name in VOLUMES[1:]:
        SimpleITK.WriteImage(SimpleITK.ReadImage(folder / "a.nii"), folder / name)
    return folder


@pytest.mark.parametrize("name", VOLUMES)
def test_a_volume_is_placed_in_ras(folder, name):
    image = read_image(folder / name)
    np.testing.assert_allclose(image.voxel_to_world, AFFINE, atol=1e-6)
    np.testing.assert_array_equal(image.values, nibabel.load(folder / "a.nii").dataobj)


@pytest.mark.parametrize("name", VOLUMES)
def test_each_label_becomes_a_surface_wound_outwards(folder, name):
    specimen = read_specimen(folder / name, labels=True)
    assert list(specimen) == ["label 1", "label 5"]
    for mesh, centre in zip(specimen.values(), CENTRES.values(), strict=True):
        np.testing.assert_allclose(mesh.points.mean(axis=0), centre, atol=0.2)
        volume = np.linalg.det(mesh.points[mesh.cells]).sum() / 6
        assert volume == pytest.approx(4 / 3 * np.pi * RADIUS**3, rel=0.1)


@pytest.mark.parametrize("name", VOLUMES)
def test_cut_and_oversized_volumes_are_refused(folder, write, name):
    data = (folder / name).read_bytes()
    with pytest.raises(InputError, match=f"{name} is"):
        read_image(write(name, data[: len(data) * 9 // 10]))
    with pytest.raises(LimitError, match="42,240 is over"):
        read_image(folder / name, Limits(voxels=42_239))


@pytest.mark.parametrize("name", VOLUMES)
def test_a_plain_image_comes_with_its_outline(folder, name):
    outline = read_cohort(folder / name, labels=False).specimens[0]["shape"]
    assert outline.image.values.size == 42_240
    assert outline.measures().sum() == pytest.approx(4 * np.pi * RADIUS**2, rel=0.1)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((4, 4, 4, 2), "4D series"), ((4, 4, 4, 1, 3), "vector field"), ((9, 9, 9), "shades of grey")],
)
def test_what_is_no_shape_is_named(tmp_path, shape, cause):
    values = np.random.default_rng(0).integers(0, 200, shape, "u1")
    nibabel.save(nibabel.Nifti1Image(values, AFFINE), tmp_path / "a.nii")
    with pytest.raises(InputError, match=cause):
        read_specimen(tmp_path / "a.nii", labels=True)


def test_a_header_edited_by_hand_is_read(write):
    write("a.raw", bytes(range(64)))
    lines = ["NRRD0004", "type: uint8", "dimension: 3", "", "sizes: 4 4 4", "encoding: raw"]
    image = read_image(write("a.nhdr", " \r\n".join([*lines, "data file: a.raw"])))
    assert image.values.T.ravel().tolist() == list(range(64))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_picture_stands_upright_with_its_spacing(tmp_path, name):
    values = np.zeros((20, 30), "u2")
    values[2:6, 10:20] = 40_000
    Image.fromarray(values).save(tmp_path / name, dpi=(254, 254))
    np.testing.assert_array_equal(read_image(tmp_path / name).values, values.T)
    outline = read_specimen(tmp_path / name, labels=True)["shape"]
    np.testing.assert_allclose(outline.points.mean(axis=0), [1.45, 1.55], atol=0.01)
