"""Fixtures for tests of device code. A conftest or a test module imports the ones it needs."""

import shutil

import pytest

from tests.gpu.standin import real_cupy, standing_in


@pytest.fixture
def stand_in():
    """The strict stand-in, in CuPy's place."""
    if shutil.which("g++") is None:
        pytest.skip("g++ is not on the PATH")
    with standing_in() as cupy:
        yield cupy


@pytest.fixture
def card():
    """CuPy itself. A card that gives wrong answers must fail the tests, so it is not checked."""
    if real_cupy is None:
        pytest.skip("CuPy is not installed")
    try:
        real_cupy.cuda.runtime.getDeviceCount()
    except real_cupy.cuda.runtime.CUDARuntimeError as error:
        pytest.skip(f"there is no CUDA card: {error}")
    return real_cupy


@pytest.fixture(params=["stand_in", pytest.param("card", marks=pytest.mark.gpu)])
def xp(request):
    """Runs a test on the stand-in, and again on the card."""
    return request.getfixturevalue(request.param)
