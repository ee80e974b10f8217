"""The manual's links lead somewhere, and its examples run, on a small synthetic cohort."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from nibabel import streamlines

from compute.analyses.atlas import build_atlas
from compute.analyses.deformetrica import run_files
from compute.cli.main import main
from compute.files.cohorts import read_cohort
from compute.files.tables import write_csv
from tests.fibres.bundles import bundle, lines_of
from tests.synthetic import ring_cohort, write_project
from tests.webapp.running import Site, listening, stop, until

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN_HERE = (
    *("README", "architecture", "commands", "deformetrica", "fibres", "growth", "images"),
    *("preparation", "settings", "statistics", "trajectories"),
)
SHORTER = {"growth": ["--samples", "80", "--bootstrap", "5"]}
COHORT_NAMES = ("COHORT", "mandibles", "molars", "new_teeth")
EXAMPLES = [
    pytest.param(page.stem, *example, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.stem in RUN_HERE
    for number, example in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
    )
    if not example[1].startswith("make ")
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    (folder / "cohort").mkdir()
    base, rows = random.normal(size=(8, 2)), []
    for s in range(12):
        points = base * [1 + 0.2 * (s % 2), 1] + 0.03 * random.normal(size=base.shape)
        write_csv(folder / f"cohort/s{s}.csv", ["x", "y"], points.tolist())
        rows.append([f"s{s}", f"s{s}.csv", "ab"[s % 2], "fm"[s // 6], f"animal {s % 6}"])
    write_csv(folder / "cohort/subjects.csv", ["subject", "file", "group", "sex", "animal"], rows)
    build_atlas(read_cohort(folder / "cohort"), folder / "atlas")
    return folder


def write_landmarks(folder, names, **table):
    """The rings' points, as one file for each name."""
    Path(folder).mkdir(exist_ok=True)
    for name, specimen in zip(names, ring_cohort().specimens, strict=False):
        write_csv(Path(folder, f"{name}.csv"), ["x", "y"], specimen["ring"].points[::2].tolist())
    if table:
        rows = zip(names, *table.values(), strict=True)
        write_csv(Path(folder, "subjects.csv"), ["subject", *table], rows)


def write_stages():
    rings = ring_cohort()
    group, animal, age = rings.table.values()
    rats = [f"rat{s // 2 + 1:02}_day{days:0>3}" for s, days in enumerate(age)]
    write_landmarks(".", ["young", "old"])
    write_landmarks("rats", rats, rat=animal, age_days=age)
    write_landmarks("apes", rings.names, group=["gor"] * 6 + ["pan"] * 6)
    write_landmarks("COHORT", [*"ABCDEFGHIJKL"], group=group, animal=animal, age=age)


def write_bundles():
    Path("BUNDLES").mkdir()
    for number, name in enumerate(["bundle", "left", "right", *(f"BUNDLES/{s}" for s in "abcd")]):
        lines = lines_of(bundle(24, number, bend=number, samples=(6, 9)))
        streamlines.save(streamlines.Tractogram(lines, affine_to_rasmm=np.eye(4)), f"{name}.tck")


def write_old_project():
    rings, project = ring_cohort(), Path("project")
    write_project(project, rings)
    shutil.copytree(project, ".", dirs_exist_ok=True)
    shutil.make_archive("project", "zip", project)
    run_files("project.zip", project / "output")
    (project / "output/summary.json").unlink()  # Deformetrica writes none.
    rows = zip(rings.names, rings.table["group"], strict=True)
    write_csv(Path("subjects.csv"), ["subject", "group"], rows)


INPUTS = {
    "deformetrica": write_old_project,
    "fibres": write_bundles,
    "growth": write_stages,
    "trajectories": write_stages,
}
"""For the pages whose examples need more than the one cohort."""


@pytest.mark.parametrize(("page", "language", "code"), EXAMPLES)
def test_an_example_runs(page, language, code, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page in INPUTS:
        INPUTS[page]()
    else:
        for name in COHORT_NAMES:
            Path(name).symlink_to(study / "cohort")
        if "--out atlas" not in code and "build_atlas" not in code:
            Path("atlas").symlink_to(study / "atlas")
    if language == "python":
        exec(code, {})
    for line in code.splitlines() if language == "sh" else ():
        _, command, *arguments = shlex.split(line, comments=True)
        with pytest.raises(SystemExit, match=r"^0$"):
            main([command, *arguments, *SHORTER.get(command, [])])


def test_make_run_serves_behind_a_proxy(tmp_path):
    """With the variables of the manual's first example of a server."""
    example = re.search(
        r"(ANATLAS_URL=.*) anatlas serve", (ROOT / "docs/deployment.md").read_text()
    )
    variables = dict(each.split("=") for each in example[1].split())
    with Site(tmp_path, variables) as site:
        make = ["make", "--silent", "--assume-old=.venv/.installed", "run"]
        options = f"ARGS=--port {site.port} --no-browser --no-demo --data-dir {site.data}"
        command = [*make, f"BIN={Path(sys.executable).parent}", options]
        site.callback(stop, server := subprocess.Popen(command, cwd=ROOT, env=site.environment))
        site.session.max_redirects = 0
        site.session.headers["Host"] = urlsplit(variables["ANATLAS_URL"]).netloc
        until(lambda: server.poll() is not None or (listening(site.port) and site.healthy()))
        page = site.session.get(f"{site.url}/accounts/login/")
        assert page.ok
        assert "Strict-Transport-Security" in page.headers
        assert "Secure" in page.headers["Set-Cookie"]
    assert not listening(site.port)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
