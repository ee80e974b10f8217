import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.kernels.pointwise import each_point


def reflected(vectors, normal, times):
    unit = normal / (normal * normal).sum(axis=0) ** 0.5
    return [vector - unit * ((vector * unit).sum(axis=0) * times) for vector in vectors]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-13)])
@given(count=st.integers(0, 35), batches=st.sampled_from([(1, 1), (3, 1), (1, 3), (2, 2)]))
def test_a_loop_gives_what_array_code_does(dtype, tolerance, count, batches):
    rng = np.random.default_rng(count)
    vectors = rng.normal(size=(batches[0], 2, 3, 2 * count)).astype(dtype)[..., ::2]
    normals = rng.normal(size=(batches[1], 3, count)).astype(dtype)
    expected = [
        reflected(vectors[batch % len(vectors)], normals[batch % len(normals)], 2)
        for batch in range(max(batches))
    ]
    found = each_point(reflected, [vectors, normals], 2)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize(
    "normals", [np.ones((2, 3, 4)), np.ones((3, 3, 5)), np.ones((2, 3, 5), "f")]
)
def test_tables_that_would_be_misread_are_refused(normals):
    with pytest.raises(TypeError, match="must share"):
        each_point(reflected, [np.ones((2, 2, 3, 5)), normals], 2)
