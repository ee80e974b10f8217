"""What the peer's Python is asked to do. Importing this gives the peer its fastest settings."""

import runpy
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measure import SHARED, best_seconds, peak_megabytes

_SET_UP = runpy.run_path(str(SHARED / "peer/time_deformetrica.py"))
_SET_UP["favour_the_peer"](threads=1)


def _loaded(name: str) -> tuple[Any, Any]:
    import deformetrica
    from deformetrica.in_out.dataset_functions import create_dataset

    case = _SET_UP["CASES"][name]
    objects, data, model = _SET_UP["describe"](case, case["kernel"])
    kind = "Registration" if case.get("registration") else "DeterministicAtlas"
    with TemporaryDirectory() as scratch:
        api = deformetrica.Deformetrica(output_dir=scratch, verbosity="CRITICAL")
        estimator = {"optimization_method_type": "ScipyLBFGS"}
        objects, model, _ = api.further_initialization(kind, objects, model, data, estimator)
    dataset = create_dataset(objects, dimension=model["dimension"], **data)
    return deformetrica.models.DeterministicAtlas(objects, len(case["subjects"]), **model), dataset


def _arrays(specimen: Any) -> list[Any]:
    """Each object's intensities, or its points and cells."""
    return [
        each.intensities if each.type == "Image" else (each.points, np.asarray(each.connectivity))
        for each in specimen.object_list
    ]


def evaluate(name: str) -> dict[str, Any]:
    """The case as the peer read it, and one evaluation at seeded momenta."""
    atlas, dataset = _loaded(name)
    size = 0.03 * _SET_UP["CASES"][name]["width"]
    momenta = np.random.default_rng(0).normal(0, size, atlas.get_momenta().shape)
    atlas.set_momenta(momenta)
    answers = []
    seconds = best_seconds(
        lambda: answers.append(atlas.compute_log_likelihood(dataset, {}, {}, with_grad=True))
    )
    attachment, regularity, gradient = answers[-1]
    return {
        "template": _arrays(atlas.template),
        "targets": [_arrays(visits[0]) for visits in dataset.deformable_objects],
        "control_points": atlas.get_control_points(),
        "momenta": momenta,
        "objective": -float(attachment + regularity),
        "gradient": -gradient["momenta"],
        "seconds": seconds,
        "megabytes": peak_megabytes(),
    }


def score(name: str, template: np.ndarray, momenta: np.ndarray) -> float:
    """The peer's objective at this template (all its points, or its image) and these momenta."""
    atlas, dataset = _loaded(name)
    atlas.set_template_data(dict.fromkeys(atlas.get_template_data(), template))
    atlas.set_momenta(momenta)
    return -float(sum(atlas.compute_log_likelihood(dataset, {}, {})))


def pair_sums(points: np.ndarray, vectors: np.ndarray) -> dict[str, tuple[float, np.ndarray]]:
    """KeOps's seconds and sums, for each formula."""
    import torch

    from benchmarks.rivals import keops_sums

    sums = keops_sums(torch.tensor(points), torch.tensor(vectors))
    return {name: (best_seconds(work), work().numpy()) for name, work in sums.items()}
