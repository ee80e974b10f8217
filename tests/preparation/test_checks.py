import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.errors import InputError
from compute.preparation.prepare import prepare
from compute.preparation.settings import PreparationSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Mesh, landmarks
from tests.preparation.making import (
    bone,
    found,
    marks,
    meshes_of,
    outline,
    prepared,
    scaled,
    sphere,
)


def with_odd_one(make, odd, **settings):
    return prepared([odd, *(make(s) for s in range(1, 7))], **settings)


def mirrored(mesh):
    return scaled(mesh, [-1, 1, 1][: mesh.dimension])


def lacking(mesh, which):
    mesh.points[which] = np.nan
    return mesh


def test_all_faults_are_listed_at_once_with_their_subjects():
    odd = [landmarks(marks().points[:9]), marks(dimension=2), bone(), {"other": marks()}]
    result = prepared([*odd, mirrored(marks()), *(marks(s) for s in range(1, 7))])
    codes = ["landmark-count", "dimension", "kind", "objects", "mirrored"]
    assert found(result) == {(f"s{s}", "error", code) for s, code in enumerate(codes)}
    with pytest.raises(InputError, match=r"(?s)s0: .* 9 landmarks.*s4: Looks mirrored"):
        result.require_usable()


@pytest.mark.parametrize("make", [bone, outline, marks])
def test_a_mirror_image_is_named_but_flipped_only_when_a_column_asks(make):
    result = with_odd_one(make, mirrored(make()))
    assert {code for subject, _, code in found(result) if subject == "s0"} >= {"mirrored"}
    assert (np.linalg.det(result.transforms) > 0).all()
    table = {"Side": ["L ", *"RRRRRR"]}
    result = with_odd_one(make, mirrored(make()), table=table, mirror="side=l")
    assert {code for _, _, code in found(result)} - {"winding"} == {"mirror"}
    assert np.linalg.det(result.transforms[0]) == pytest.approx(-1)
    assert np.abs(meshes_of(result)[0].points - make().points).max() < 0.2


@pytest.mark.parametrize("setting", ["hand", "side", "side=left"])
def test_a_mirror_setting_that_marks_nobody_clearly_is_an_error(setting):
    result = prepared([marks(0), marks(1)], {"side": ["L", "R"]}, mirror=setting)
    assert found(result) == {("", "error", "mirror-column")}


@pytest.mark.parametrize(
    ("factor", "finding"),
    [
        (1e3, ("repaired", "unit")),
        (1e-3, ("repaired", "unit")),
        (25.4, ("error", "unit")),
        (2.54, ("warning", "size")),
    ],
)
def test_another_unit_is_converted_only_where_no_anatomy_could_explain_it(factor, finding):
    result = with_odd_one(marks, scaled(marks(), factor))
    assert found(result) == {("s0", *finding)}
    size = meshes_of(result)[0].points.var(axis=0).sum() / marks().points.var(axis=0).sum()
    assert size == pytest.approx(1 if finding[0] == "repaired" else factor**2)


def test_a_tenfold_range_of_real_sizes_raises_no_alarm():
    assert not found(prepared([scaled(marks(s), 1.3**s) for s in range(10)]))


def test_a_reference_in_another_unit_is_an_error():
    assert found(prepared([marks()], reference=scaled(marks(1), 1000))) == {
        ("Template", "error", "unit")
    }


@pytest.mark.parametrize(
    ("make", "odd"),
    [(bone, scaled(sphere(), 2)), (marks, landmarks(marks().points[[1, 0, *range(2, 12)]]))],
)
def test_a_gross_outlier_is_pointed_out(make, odd):
    assert found(with_odd_one(make, odd)) == {("s0", "warning", "outlier")}


def test_a_copy_is_pointed_out():
    assert found(prepared([marks(0), marks(1), marks(0)])) == {("s2", "warning", "copy")}


@pytest.mark.parametrize("dimension", [2, 3])
@given(seed=st.integers(0, 2**32), which=st.integers(0, 11))
def test_a_missing_landmark_of_an_affine_copy_is_estimated_exactly(dimension, seed, which):
    """A thin-plate spline reproduces any affine map of the mean."""
    mean = marks(0, dimension)
    full = mean.points @ (
        np.eye(dimension) + np.random.default_rng(seed).normal(0, 0.02, (dimension,) * 2)
    )
    result = prepared([lacking(landmarks(full.copy()), which), *[mean] * 20], align="none")
    assert ("s0", "repaired", "missing-landmarks") in found(result)
    assert meshes_of(result)[0].points == pytest.approx(full, abs=5e-3)


@pytest.mark.parametrize(("policy", "shape"), [("drop-point", (7, 11)), ("drop-subject", (6, 12))])
def test_a_missing_landmark_can_be_dropped(policy, shape):
    result = with_odd_one(marks, lacking(marks(), 3), missing_landmarks=policy)
    assert found(result) == {("s0", "repaired", "missing-landmarks")}
    assert np.array([mesh.points for mesh in meshes_of(result)]).shape == (*shape, 3)
    assert len(result.transforms) == len(result.cohort.names) == shape[0]


def test_most_landmarks_missing_is_an_error():
    assert found(with_odd_one(marks, lacking(marks(), slice(8)))) == {
        ("s0", "error", "missing-landmarks")
    }


def test_no_subjects_is_an_error():
    with pytest.raises(InputError, match="no subject"):
        prepare(Cohort([], []), PreparationSettings()).require_usable()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [(2, 1), (3, 1), (2, 2), (3, 2), (3, 3)])
@given(seed=st.integers(0, 2**32), size=st.integers(1, 8), count=st.integers(1, 4))
def test_any_jumble_ends_in_an_error_finding_or_in_finite_shapes(layout, seed, size, count):
    random, (dimension, corners) = np.random.default_rng(seed), layout

    def jumble():
        points = random.choice([0, 1, 2, np.nan], (size, dimension), p=[0.33, 0.33, 0.32, 0.02])
        return (
            landmarks(points)
            if corners == 1
            else Mesh(points, random.integers(size, size=(size, corners)))
        )

    result = prepared([jumble() for _ in range(count)])
    faulty = {subject for subject, severity, _ in found(result) if severity == "error"}
    for name, mesh in zip(result.cohort.names, meshes_of(result), strict=True):
        assert name in faulty or (np.isfinite(mesh.points).all() and mesh.measures().min() > 0)
