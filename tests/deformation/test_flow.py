import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from compute.deformation.flow import Flow
from compute.deformation.shooting import Scheme, State, start_of
from compute.kernels.threads import using_threads


@settings(max_examples=8)
@given(threads=st.integers(2, 4), count=st.integers(4000, 4100))
def test_sharing_the_points_changes_neither_the_end_nor_the_gradient(threads, count):
    rng = np.random.default_rng(count)
    start = start_of(*(rng.normal(size=shape) for shape in [(3, 9), (2, 3, 9), (3, count)]))
    cotangent = State(*(rng.normal(size=each.shape) for each in start))

    def answers():
        flow = Flow(start, Scheme("midpoint", 2))
        return *flow.end, *flow.pull_back(cotangent)

    with using_threads(threads):
        shared = answers()
    for found, expected in zip(shared, answers(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
