"""Result folders as each release wrote them. Every later version must open every part of them."""

import csv
import json
import re
import tarfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from inspect import getmembers_static
from pathlib import Path

import numpy as np
import pytest

from compute.analyses.catalogue import ANALYSES, open_result
from compute.analyses.child import ChildResult, Stored
from compute.analyses.exports import export
from compute.analyses.fit_files import specimen_distance
from compute.analyses.modes import modes
from compute.analyses.results import Result
from compute.errors import InputError
from compute.files.cohorts import read_specimen
from compute.shapes.cohort import Cohort
from tests.stored.make_results import ARCHIVES

OTHERS = ("atlas-of-images", "atlas-of-bundles", "texture-of-bundles", "shoot")
FOLDERS = [*ANALYSES, *OTHERS]


@pytest.fixture(
    scope="module", params=sorted(ARCHIVES.glob("*.tar.xz")), ids=lambda path: path.name
)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


def unfold(part):
    """Read whatever a part leaves until it is used."""
    if isinstance(part, Cohort):
        assert len(list(part.specimens)) == len(part.names)
    elif isinstance(part, Mapping | Sequence) and not isinstance(part, str):
        for each in part.values() if isinstance(part, Mapping) else part:
            unfold(each)


def contents(path: Path):
    match path.suffix:
        case ".json":
            return json.loads(path.read_bytes())
        case ".npy":
            return np.load(path).shape
        case ".npz":
            with np.load(path) as arrays:
                return dict(arrays)
        case ".csv":
            header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
            assert all(len(row) == len(header) for row in rows)
            return header
        case ".txt":
            return path.read_text("utf-8")
    return read_specimen(path)


@pytest.mark.parametrize("name", FOLDERS)
def test_every_part_of_a_result_opens(stored, name):
    result = open_result(stored / name)
    parts = getmembers_static(
        type(result), lambda m: isinstance(m, property | cached_property | Stored)
    )
    for part, _ in parts:
        unfold(getattr(result, part))
    if isinstance(result, ChildResult):
        now, then = result.conclusion, result.summary["conclusion"]
        assert re.findall(r"\d+", now) == re.findall(r"\d+", then)  # The words may change.
        assert {*result.tables()} == {path.stem for path in result.folder.glob("tables/*")}
        assert len(result.shapes()) == len(list(result.folder.glob("vtk/*")))


@pytest.mark.parametrize("name", [*FOLDERS, "compress"])
def test_every_file_opens_and_names_no_folder(stored, name):
    files = [path for path in Result(stored / name).folder.rglob("*") if path.is_file()]
    assert len(files) > 2
    for path in files:
        assert contents(path) is not None
        assert not any(root in path.read_bytes() for root in (b"/tmp/", b"/home/", b"/Users/"))


@pytest.mark.parametrize(
    "name", ["atlas", "atlas-of-bundles", "register", "trajectory", "deformetrica", "adopt"]
)
def test_a_fit_still_shoots_to_where_it_did(stored, name, tmp_path):
    fit = open_result(stored / name)
    distances = [specimen_distance(fit.fit(s), each) for s, each in enumerate(fit.targets)]
    assert distances == pytest.approx(fit.summary["distances"]["after"], abs=1e-4)
    assert (export(fit, tmp_path, named=True) / "methods.txt").read_text("utf-8")


def test_an_atlas_still_gives_the_modes_that_it_did(stored, tmp_path):
    again, then = modes(stored / "atlas", tmp_path), open_result(stored / "modes")
    assert again.scores == pytest.approx(then.scores, abs=1e-6)


def test_compressed_diracs_are_not_taken_for_a_newer_version_s(stored):
    with pytest.raises(InputError, match="Its files are all there is"):
        open_result(stored / "compress")


@pytest.mark.parametrize("name", ["classify", "compare", "regress", "atypicality"])
def test_an_export_describes_the_method_that_gave_the_answer(stored, name, tmp_path):
    folders = export(open_result(stored / name), tmp_path), stored / name
    now, then = (contents(each / "methods.txt").split("\n\n")[1] for each in folders)
    assert now == then
