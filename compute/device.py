"""The choice between the CPU and a card. A card is taken only if it agrees with the CPU."""

import math
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np

from compute.atlas.objective import Objective, Problem
from compute.atlas.preconditioner import KernelInverse
from compute.attachment.distances import Attachment
from compute.deformation.shooting import Scheme
from compute.errors import DeviceError
from compute.kernels.arrays import Namespace, to_host
from compute.shapes.mesh import Mesh

_AGREEMENT = 1e-3
_WORTH_A_CARD = 5_000
"""One core fits a smaller problem in about a second, which leaves a card no time to start."""


@dataclass(frozen=True)
class Device:
    xp: Namespace
    name: str


CPU = Device(np, "cpu")


def choose_device(wanted: str = "auto", size: float = math.inf) -> Device:
    """`cpu`, `gpu`, or `auto` for a sound card, unless too few points are at stake."""
    small = wanted == "auto" and size < _WORTH_A_CARD
    card = CPU if wanted == "cpu" or small else _card()
    if isinstance(card, Device):
        return card
    if wanted == "auto":
        return CPU
    raise DeviceError(f"No GPU can be used: {card} Choose the device cpu or auto.")


@cache
def _card() -> Device | str:
    """The card, or why there is none."""
    try:
        cupy = import_module("cupy")
    except ImportError:
        return "CuPy is not installed (it comes with the extras cuda12 and cuda13)."
    try:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
        agrees = self_check(cupy)
    except Exception as error:  # the driver, NVRTC and cuBLAS each raise their own kinds
        return f"CUDA reported {str(error).strip().rstrip('.')}."
    return Device(cupy, f"gpu ({name})") if agrees else f"the {name} disagrees with the CPU."


def self_check(xp: Namespace) -> bool:
    """Whether a tiny objective, its gradient and the preconditioner come out as on the CPU."""
    pairs = zip(_tiny_answers(xp), _tiny_answers(np), strict=True)
    return all(np.linalg.norm(a - b) <= _AGREEMENT * np.linalg.norm(b) for a, b in pairs)


def _tiny_answers(xp: Namespace) -> list[np.ndarray]:
    """Just enough cells that a sum takes several blocks of rows and several slices of columns."""
    random = np.random.default_rng(0)
    cells = np.arange(300)[:, None] + np.arange(3)
    meshes = [Mesh(random.normal(size=(302, 3)), cells) for _ in range(3)]
    template, *targets = [{"a": mesh, "b": mesh} for mesh in meshes]
    attachments = {"a": Attachment("current", 1, 0.8), "b": Attachment("varifold", 1, 0.8)}
    problem = Problem(template, targets, attachments, random.normal(size=(9, 3)), 1.0)
    objective = Objective(problem, np.float32, xp)
    parameters = objective.parameters(0.2 * random.normal(size=(2, 9, 3)))
    terms, gradient = objective.evaluate(parameters, Scheme("midpoint", 2))
    smooth = KernelInverse(parameters.control_points)(gradient.momenta)
    return [to_host(answer) for answer in (terms, *gradient, smooth)]
