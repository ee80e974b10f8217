import json

import numpy as np
import pytest

from compute.analyses.atlas import build_atlas
from compute.analyses.catalogue import open_result
from compute.analyses.sparsity import sparsity
from compute.cli.main import main
from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.preparation.settings import FitSettings


@pytest.fixture(scope="module")
def skulls(shared):
    return shared / "data/cohorts/hominin_skull_curves"


def test_a_value_picked_from_the_path_gives_that_atlas(skulls, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["sparsity", str(skulls), "--out", str(tmp_path / "path"), "--penalties", "3"])
    path = open_result(tmp_path / "path").path
    counts, errors = ([row[key] for row in path] for key in ("active_control_points", "attachment"))
    assert counts == sorted(set(counts), reverse=True)
    assert errors[-1] > errors[0]
    picked = capsys.readouterr().out.splitlines()[3].split()[0]
    with pytest.raises(SystemExit, match="0"):
        main(["atlas", str(skulls), "--out", str(tmp_path / "atlas"), "--sparsity", picked])
    summary = json.loads((tmp_path / "atlas/summary.json").read_text())
    assert (summary["active_control_points"], summary["attachment"]) == (counts[2], errors[2])
    assert np.load(tmp_path / "atlas/momenta.npy").shape == (5, counts[2], 2)
    assert (np.diff([seconds for seconds, _ in summary["trace"]]) > 0).all()
    assert len(summary["trace"]) == summary["iterations"]


def test_without_the_refit_the_objective_holds_the_penalty(skulls, tmp_path):
    settings = FitSettings(sparsity=30, refit=False, sparsity_by="subject")
    atlas = build_atlas(read_cohort(skulls), tmp_path, settings)
    points, momenta = atlas.control_points, atlas.momenta
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / atlas.deformation.width**2)
    norms = np.einsum("spa,pq,sqa", momenta, kernel, momenta)
    expected = norms + 30 * np.linalg.norm(momenta, axis=2).sum()
    assert atlas.summary["regularity"] == pytest.approx(expected, rel=1e-4)
    assert not momenta.any(axis=2).all()


def test_a_sparsity_that_leaves_nothing_is_an_error(skulls, tmp_path):
    with pytest.raises(InputError, match="removes every control point"):
        build_atlas(read_cohort(skulls), tmp_path, FitSettings(sparsity=1e9))
    assert not list(tmp_path.iterdir())


def test_one_subject_has_no_path(skulls, tmp_path):
    with pytest.raises(InputError, match="need no deformation"):
        sparsity(read_cohort(skulls).select([0]), tmp_path)
