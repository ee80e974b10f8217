import subprocess
import sys

import numpy as np
import pytest

from compute import device
from compute.device import CPU, choose_device
from compute.errors import DeviceError
from tests.atlas.problems import mixed_problem
from tests.gpu import standin

BARE = ("django", "vtk", "vtkmodules", "pydantic", "celery", "dash", "nibabel", "SimpleITK")


@pytest.fixture(autouse=True)
def _no_remembered_card():
    device._card.cache_clear()
    yield
    device._card.cache_clear()


def assert_refused(reason):
    assert choose_device("auto") is CPU
    with pytest.raises(DeviceError, match=f"No GPU can be used: .*{reason}.* cpu or auto"):
        choose_device("gpu")


@pytest.mark.parametrize("wanted", ["auto", "gpu"])
def test_a_sound_card_is_taken(xp, wanted):
    chosen = choose_device(wanted)
    assert chosen.xp is xp
    assert chosen.name.startswith("gpu (")


def test_auto_leaves_a_small_problem_to_the_cpu(stand_in):
    small, large = (mixed_problem(3, subjects)[0].size for subjects in (2, 100))
    assert choose_device("auto", small) is CPU
    assert not standin.counts
    assert choose_device("auto", large).xp is choose_device("gpu", small).xp is stand_in


def test_asking_for_the_cpu_leaves_the_card_alone(stand_in):
    assert choose_device("cpu") is CPU
    assert not standin.counts


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("__expf", "1.01f * __expf"),
        ("-squared", '__builtin_nanf("")'),
        ("j < stop", "j < stop - 1"),
        ("blockIdx.x % batches", "0"),
        ("blockIdx.x / batches", "0"),
        ("blockIdx.y", "0"),
        ("first + r * blockDim.x", "first"),
        ("batch * stride0", "0"),
    ],
    ids=["inexact", "nan", "last column", "batch", "block", "slice", "later rows", "cells"],
)
def test_a_card_that_computes_wrongly_is_refused(stand_in, monkeypatch, right, wrong):
    run = standin.run_kernel

    def run_wrongly(code, *launch):
        run(code.replace(right, wrong), *launch)

    monkeypatch.setattr(standin, "run_kernel", run_wrongly)
    assert_refused("stand-in disagrees with the CPU")


def test_a_card_with_wrong_linear_algebra_is_refused(stand_in, monkeypatch):
    monkeypatch.setattr(stand_in, "linalg", type("linalg", (), {"inv": lambda matrix: matrix}))
    assert_refused("disagrees")


def test_a_failing_driver_is_reported(stand_in, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA driver version is insufficient.")

    monkeypatch.setattr(standin, "run_kernel", fail)
    assert_refused("driver version is insufficient")


def test_a_missing_cupy_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_refused("CuPy is not installed")


def test_the_numerical_tests_and_the_gpu_benchmark_import_on_a_bare_machine(pytestconfig):
    script = (
        f"import sys, pytest; sys.modules.update(dict.fromkeys({BARE}))\n"
        "import benchmarks.gpu\n"
        "folders = 'kernels deformation attachment atlas gpu'.split()\n"
        "sys.exit(pytest.main(['--co', '-q', *(f'tests/{folder}' for folder in folders)]))"
    )
    command = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-c", script]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "slip",
    [
        lambda xp, a: np.asarray(a),
        lambda xp, a: np.exp(a),
        lambda xp, a: np.concatenate([a, a]),
        lambda xp, a: a + np.ones(3),
        lambda xp, a: np.ones(3) * a,
        lambda xp, a: a @ np.ones(3),
        lambda xp, a: a * [1, 2, 3],
        lambda xp, a: xp.exp(np.ones(3)),
        lambda xp, a: xp.stack([a, np.ones(3)]),
        lambda xp, a: a.__setitem__(slice(None), np.ones(3)),
    ],
)
def test_the_stand_in_refuses_to_mix_host_and_device_arrays(stand_in, slip):
    with pytest.raises(TypeError):
        slip(stand_in, stand_in.ones(3))


def test_the_stand_in_refuses_what_cupy_lacks(stand_in):
    if standin.real_cupy is None:
        pytest.skip("CuPy is not installed")
    with pytest.raises(AttributeError):
        stand_in.errstate(all="ignore")
    with pytest.raises(TypeError, match="initial"):
        stand_in.ones(3).max(initial=0)
