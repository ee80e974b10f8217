import numpy as np
import pytest

from compute.analyses.noise import estimate_noise, noise_in_words
from compute.deformation.images import Warp
from compute.deformation.model import Deformation
from compute.errors import InputError
from compute.files.contours import outlined
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.image import Image
from compute.shapes.mesh import landmarks


def cohort_of(specimens):
    return Cohort([f"s{n}" for n in range(len(specimens))], specimens)


def levels(result):
    return [each["level"] for each in result.summary["noise"]["objects"].values()]


@pytest.mark.parametrize("unit", [1, 1000])
def test_each_objects_level_is_recovered(planted, tmp_path, unit):
    specimens = []
    for _ in range(20):
        points = planted.ring(planted.momenta()).points
        parts = {"fine": (points[::2], 0.05), "rough": (points[1::2], 0.3)}
        noisy = {name: planted.rng.normal(*each) for name, each in parts.items()}
        specimens.append({name: landmarks(unit * each) for name, each in noisy.items()})
    settings = FitSettings(deformation_width=8 * unit)
    result = estimate_noise(cohort_of(specimens), tmp_path, settings)
    assert levels(result) == pytest.approx([0.05 * unit, 0.3 * unit], rel=0.12)
    assert result.summary["noise"]["settled"]
    assert "The noise of 'rough'" in noise_in_words(result.summary)[1]


def test_a_width_that_is_too_narrow_does_not_bias_the_level(tmp_path):
    rng = np.random.default_rng(0)
    points = rng.normal(0, 35, (40, 3))
    moved = Deformation(points, 60.0).carry(rng.normal(0, 2, (20, 40, 3)), points)
    cohort = cohort_of([{"shape": landmarks(each)} for each in rng.normal(moved, 0.25)])
    result = estimate_noise(cohort, tmp_path, FitSettings(deformation_width=30))
    assert levels(result) == pytest.approx([0.25], rel=0.12)


def test_an_images_level_is_in_grey_levels(planted, tmp_path):
    x, y = np.indices((32, 32))
    blob = Image(np.exp(-(((x - 16) / 7) ** 4) - ((y - 15) / 9) ** 4), np.diag([0.5, 0.5, 1]))
    points = np.indices((3, 3)).reshape(2, -1).T * 4.0 + 4
    warp, specimens = Warp(Deformation(points, 4.0), blob), []
    for momenta in planted.rng.normal(0, 0.3, (8, 9, 2)):
        values = planted.rng.normal(warp.image(momenta).values, 0.04)
        specimens.append({"image": outlined(blob.with_values(values))})
    settings = FitSettings(align="none", intensities="keep", deformation_width=4)
    result = estimate_noise(cohort_of(specimens), tmp_path, settings)
    assert levels(result) == pytest.approx([0.04], rel=0.12)


def test_data_without_noise_are_said_to_show_none(planted, tmp_path):
    specimens = [planted.marks(planted.momenta(0.3)) for _ in range(8)]
    result = estimate_noise(cohort_of(specimens), tmp_path, FitSettings(deformation_width=8))
    assert "do not show how small it is" in noise_in_words(result.summary)[0]


def test_one_subject_is_refused(planted, tmp_path):
    with pytest.raises(InputError, match="One subject"):
        estimate_noise(cohort_of([planted.marks()]), tmp_path)
