import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.preparation.topology import pieces_of
from compute.preparation.winding import wind
from tests.preparation.making import fibre, joined, meshes_of, posed, prepared, random_turns


def bundle(backward, first=0, turn=3.0):
    fibres = [fibre(first + s, turn=turn) for s in range(len(backward))]
    pairs = zip(fibres, backward, strict=True)
    return joined(*(each.moved_to(each.points[::-1]) if back else each for each, back in pairs))


@settings(max_examples=5)
@given(backward=st.lists(st.booleans(), min_size=60, max_size=60))
def test_reversing_streamlines_changes_nothing(backward):
    plain = prepared([bundle([False] * 30), bundle([False] * 30, 30)])
    mixed = prepared([bundle(backward[:30]), bundle(backward[30:], 30)])
    for one, other in zip(meshes_of(plain), meshes_of(mixed), strict=True):
        assert np.array_equal(one.points, other.points)
        assert np.array_equal(one.cells, other.cells)


def test_all_streamlines_of_all_subjects_end_up_running_one_way():
    backward = np.random.default_rng(0).random((5, 30)) < 0.5
    bundles = [bundle(each, 30 * s) for s, each in enumerate(backward)]
    meshes = meshes_of(prepared(posed(bundles, random_turns(5, 3))))
    first = meshes[0].vectors().sum(axis=0)
    for mesh in meshes:
        assert (np.bincount(pieces_of(mesh), mesh.vectors() @ first) > 0).all()


def test_a_loop_whose_ends_nearly_meet_is_combed_too():
    loops = bundle(np.arange(30) % 3 == 0, turn=4.6)
    combed = wind(loops.moved_to(loops.points * [1, 1, 0])).mesh
    assert len(set(np.sign(np.cross(combed.centres(), combed.vectors())[:, 2]))) == 1


def test_curves_that_run_every_way_keep_their_directions():
    scattered = joined(*(fibre(0).moved_to(fibre(0).points @ t) for t in random_turns(40, 3)))
    assert wind(scattered).turned == 0
