import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.analyses.atlas import build_atlas
from compute.analyses.shooting import ShootSettings, shoot_result
from compute.analyses.transport import CARRIED, CHANGE, TransportSettings, carry_change
from compute.deformation.transport import Carried, kernel_matrix, norm, projected, transport
from compute.errors import FitError, InputError
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import all_points, landmarks


def drawn(seed, dimension=2):
    rng = np.random.default_rng(seed)
    grid = np.indices([3] * dimension).reshape(dimension, -1).T
    return Carried(grid + rng.normal(0, 0.1, grid.shape), *rng.normal(0, 0.25, (2, *grid.shape)))


@pytest.mark.parametrize("dimension", [2, 3])
def test_it_is_the_limit_of_the_oracles_scheme(shared, dimension):
    oracle = np.load(shared / f"oracles/deformetrica/transport_{dimension}d.npz")
    start = Carried(oracle["control_points"], oracle["momenta"], oracle["momenta_to_transport"])
    width = float(oracle["kernel_width"])
    states = transport(start, width, np.linspace(0, 1, 11))
    ours = np.array([state.momenta for state in states])
    gaps = [abs(ours - oracle[f"n{n}_transported"]).max() for n in (11, 101, 1001)]
    assert gaps[2] < 1e-3
    assert gaps[0] > 8 * gaps[1] > 64 * gaps[2]
    lengths = [norm(state.control_points, width, state.momenta) for state in states]
    assert lengths == pytest.approx([lengths[0]] * 11, rel=1e-4)


@given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.floats(1e-3, 1e3))
def test_it_keeps_products_in_any_unit_and_can_be_undone(seed, dimension, unit):
    start = Carried(*(unit * each for each in drawn(seed, dimension)))
    [end] = transport(start, unit)

    def products(state):
        kernel = kernel_matrix(state.control_points, state.control_points, unit)
        return np.einsum("ipa,pq,jqa->ij", state[1:], kernel, state[1:]) / unit**2

    assert products(end) == pytest.approx(products(start), abs=1e-3)
    assert np.allclose(transport(end, unit, [-1])[0], start, atol=1e-3 * unit)


def test_a_geodesic_carries_its_own_momenta():
    points, along, _ = drawn(1)
    for state in transport(Carried(points, along, 3 * along), 1.0, [-0.5, 0, 1]):
        assert np.allclose(state.momenta, 3 * state.along, atol=1e-6)


def test_control_points_may_coincide():
    doubled = Carried(*(np.concatenate([each, each]) for each in drawn(2)))
    [end] = transport(doubled, 1.0)
    before = norm(doubled.control_points, 1.0, doubled.momenta)
    assert norm(end.control_points, 1.0, end.momenta) == pytest.approx(before, rel=1e-3)


def test_projection_onto_more_points_keeps_the_velocity():
    points, momenta, _ = drawn(3)
    more = np.concatenate([points, points + 0.5])
    found = projected(momenta, points, more, 1.0)
    assert np.allclose(found, np.concatenate([momenta, 0 * momenta]), atol=1e-6)


def test_a_change_is_carried_onto_a_posed_subject_and_onto_the_template(planted, tmp_path):
    change, other = planted.momenta(0.7), planted.momenta(0.5)
    turn = np.array([[0, 1], [-1, 0]])
    posed = {"shape": landmarks(planted.ring(other).points @ turn + 50)}
    cohort = Cohort(["young", "old", "other"], [planted.marks(), planted.marks(change), posed])
    settings = TransportSettings(before="young", after="old", onto="other", deformation_width=8)
    result = carry_change(cohort, tmp_path / "a", settings)
    shot = result.shots[CARRIED]
    assert np.array_equal(all_points(shot.template), posed["shape"].points)
    moves = [all_points(s.at(1)) - all_points(s.template) for s in (shot, result.shots[CHANGE])]
    assert np.linalg.norm(moves[0] - moves[1]) < 0.25 * np.linalg.norm(moves[1])
    assert result.summary["norms"]["carried"] == pytest.approx(
        result.summary["norms"]["observed"], 1e-3
    )
    assert "young" not in (tmp_path / "a/summary.json").read_text()

    onto_template = carry_change(cohort, tmp_path / "b", settings.model_copy(update={"onto": None}))
    atlas = build_atlas(cohort, tmp_path / "c", FitSettings(deformation_width=8))
    assert np.allclose(
        all_points(onto_template.shots[CARRIED].template), all_points(atlas.template), atol=1e-6
    )

    [own] = shoot_result(atlas.folder, tmp_path / "d", ShootSettings(subject="old")).shots.values()
    assert np.allclose(all_points(own.at(1)), all_points(atlas.fit(1)), atol=1e-4)


@pytest.mark.parametrize(
    ("names", "message"), [(("a", "a"), "two different"), (("a", "z"), "no subject 'z'")]
)
def test_the_pair_must_exist(planted, tmp_path, names, message):
    cohort = Cohort(["a", "b"], [planted.marks()] * 2)
    with pytest.raises(InputError, match=message):
        carry_change(cohort, tmp_path, TransportSettings(before=names[0], after=names[1]))


@pytest.mark.parametrize("sides", ["LLL", "RRL", "LRR"])
def test_a_change_takes_the_side_of_the_shape_that_receives_it(planted, tmp_path, sides):
    change, flips = planted.momenta(), [[-1 if side == "L" else 1, 1] for side in sides]
    shapes = [planted.points, planted.ring(change).points, planted.points]
    specimens = [{"shape": landmarks(each * f)} for each, f in zip(shapes, flips, strict=True)]
    cohort = Cohort(["young", "old", "other"], specimens, {"side": sides})
    names = {"before": "Young", "after": "old.csv", "onto": "other"}
    settings = TransportSettings(**names, mirror="side=L", align="none", deformation_width=8)
    end = all_points(carry_change(cohort, tmp_path, settings).shots[CARRIED].at(1))
    assert np.linalg.norm(end * flips[2] - shapes[1]) < 0.2 * np.linalg.norm(shapes[1] - shapes[0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("size", "error", "message"), [(np.nan, InputError, "not finite"), (1e30, FitError, "bounds")]
)
def test_momenta_that_lead_nowhere_are_refused(planted, tmp_path, size, error, message):
    cohort = Cohort(["a", "b"], [planted.marks(), planted.marks(planted.momenta())])
    atlas = build_atlas(cohort, tmp_path / "atlas", FitSettings(max_iterations=2))
    np.save(tmp_path / "momenta.npy", size * atlas.momenta)
    with pytest.raises(error, match=message):
        shoot_result(atlas.folder, tmp_path / "shot", momenta=tmp_path / "momenta.npy")
