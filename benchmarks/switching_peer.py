"""The side of `switching` that runs in Deformetrica's environment."""

import os
import warnings
from pathlib import Path

ESTIMATED = "DeterministicAtlas__EstimatedParameters__"


def judge(folder: Path, ours: Path) -> tuple[float, float]:
    """The project's objective at the start and at our outputs, which it also shoots."""
    warnings.simplefilter("ignore")
    import deformetrica
    from deformetrica.in_out import xml_parameters as xml
    from deformetrica.in_out.dataset_functions import create_dataset

    os.chdir(folder)
    files = xml.XmlParameters()
    files.read_all_xmls("model.xml", "data_set.xml", "optimization_parameters.xml")
    api = deformetrica.Deformetrica(output_dir=str(ours / "shot"), verbosity="CRITICAL")
    objects, model = files.template_specifications, xml.get_model_options(files)
    data, estimator = xml.get_dataset_specifications(files), xml.get_estimator_options(files)

    def objective() -> float:
        _, options, _ = api.further_initialization(
            "Registration", objects, {**model}, data, estimator
        )
        dataset = create_dataset(objects, dimension=options["dimension"], **data)
        atlas = deformetrica.models.DeterministicAtlas(
            objects, dataset.number_of_subjects, **options
        )
        atlas.set_momenta(atlas.get_momenta().reshape(-1, *atlas.get_control_points().shape))
        return -float(sum(atlas.compute_log_likelihood(dataset, {}, {}, with_grad=False)))

    first = objective()
    for name, each in objects.items():
        each["filename"] = str(next(ours.glob(f"{ESTIMATED}Template_{name}.*")))
    model["initial_control_points"] = str(ours / f"{ESTIMATED}ControlPoints.txt")
    model["initial_momenta"] = str(ours / f"{ESTIMATED}Momenta.txt")
    scored, steps = objective(), model["number_of_time_points"] - 1
    api.compute_shooting(objects, model | {"concentration_of_time_points": steps})
    return first, scored
