import numpy as np
import pytest

from compute.atlas.advection import AdvectedObjective, Advection
from compute.atlas.objective import Problem
from compute.attachment.distances import Attachment
from compute.deformation.model import Deformation
from compute.deformation.shooting import Scheme
from compute.files.contours import outlined
from compute.shapes.image import Image
from compute.shapes.mesh import landmarks


def picture(values):
    return outlined(Image(values, np.eye(values.ndim + 1)))


def test_it_matches_the_oracle_within_the_lattices_error(shared):
    oracle = np.load(shared / "oracles/deformetrica/image_2d.npz")
    deformation = Deformation(oracle["control_points"], 6.0, "euler", 10, np.float64)
    advection = Advection(deformation.frame, Image(oracle["image"], np.eye(3)))
    phase = deformation.start(oracle["momenta"]).phase
    places = advection.steps(phase, 10)[-1].after
    assert abs(np.moveaxis(places[0], 0, -1) - oracle["euler11_inverse_map"]).max() < 0.02
    squared, in_phase, _ = advection.distance(oracle["image"], phase, 10, oracle["target_image"])
    assert squared[0] == pytest.approx(oracle["euler11_l2"], rel=1e-3)
    ours = deformation.control.vectors_out(in_phase[0, 1]) / 36
    theirs = oracle["euler11_l2_gradient_momenta"]
    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(theirs)


@pytest.mark.parametrize("shape", [(9, 11), (6, 7, 5)])
def test_the_gradient_is_exact_beside_a_mesh(shape):
    rng, axes = np.random.default_rng(0), len(shape)

    def specimen():
        return {
            "marks": landmarks(rng.uniform(0, 5, (4, axes))),
            "image": picture(rng.random(shape)),
        }

    attachments = {"marks": Attachment("landmark", 2), "image": Attachment("image", 0.3)}
    points = rng.uniform(0, 6, (7, axes))
    problem = Problem(specimen(), [specimen(), specimen()], attachments, points, 4.0)
    objective, scheme = AdvectedObjective(problem, np.float64), Scheme("euler", 3)
    at = objective.parameters(rng.normal(0, 0.7, (2, 7, axes)))
    gradient = objective.evaluate(at, scheme).gradient
    for name, part in at._asdict().items():
        step = rng.normal(0, 1e-7, part.shape)
        up, down = (
            objective.evaluate(at._replace(**{name: part + sign * step}), scheme).terms.sum()
            for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx(np.vdot(getattr(gradient, name), step), rel=1e-4)
