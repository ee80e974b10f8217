"""The manual's links lead somewhere, and its examples run, on a small synthetic cohort."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from compute.analyses.atlas import build_atlas
from compute.cli.main import main
from compute.files.cohorts import read_cohort
from compute.files.tables import write_csv

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN_HERE = ("architecture", "commands", "images", "preparation", "settings", "statistics")
COHORT_NAMES = ("COHORT", "mandibles", "molars", "new_teeth")
EXAMPLES = [
    pytest.param(*example, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.stem in RUN_HERE
    for number, example in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
    )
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


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(language, code, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in COHORT_NAMES:
        Path(name).symlink_to(study / "cohort")
    if "--out atlas" not in code and "build_atlas" not in code:
        Path("atlas").symlink_to(study / "atlas")
    if language == "python":
        exec(code, {})
    for line in code.splitlines() if language == "sh" else ():
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
