"""Small synthetic atlases. Their imports wait, as the numerical tests run without pydantic."""

import itertools

import numpy as np
import pytest

NAMES = ["<b>x</b>", "=1+1", *(f"Mouse{number}" for number in range(2, 24))]


def _ring_cohort(seed=0, bump=1.5):
    """24 rings of 8 landmarks. In `mutant`, landmark 0 lies further out. Size grows with age."""
    from compute.shapes.cohort import Cohort
    from compute.shapes.mesh import landmarks

    rng, angles = np.random.default_rng(seed), np.arange(8) * np.pi / 4
    ring = np.c_[12 * np.cos(angles), 8 * np.sin(angles) + 2 * np.cos(angles) ** 2 + np.cos(angles)]
    ages, specimens = rng.uniform(10, 30, 24).round(1), []
    for subject, age in enumerate(ages):
        points = ring + rng.normal(0, 0.12, ring.shape)
        points[0, 0] += bump * (subject >= 12)
        cos, sin = np.cos(turn := rng.uniform(-0.3, 0.3)), np.sin(turn)
        points = points * (1 + (age - 20) / 200) @ [[cos, sin], [-sin, cos]] + rng.normal(size=2)
        specimens.append({"shape": landmarks(points)})
    table = {
        "group": ["control"] * 12 + ["mutant"] * 12,
        "age": [str(age) for age in ages],
        "sex": ["F", "M"] * 12,
        "litter": [NAMES[2 + subject // 2] for subject in range(24)],
    }
    return Cohort(NAMES, specimens, table)


@pytest.fixture(scope="session")
def ring_cohort():
    return _ring_cohort


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    from compute.analyses.atlas import build_atlas
    from compute.preparation.settings import FitSettings

    return lambda cohort, **settings: build_atlas(
        cohort, tmp_path_factory.mktemp("atlas"), FitSettings(**settings)
    )


@pytest.fixture(scope="session")
def rings(build):
    return build(_ring_cohort())


@pytest.fixture
def ask(rings, tmp_path):
    """Run an analysis of the rings, or of `atlas`, with some columns replaced."""
    from compute.analyses.catalogue import ANALYSES

    folders = (tmp_path / str(number) for number in itertools.count())

    def run(name, columns=None, *, atlas=rings, specimens=None, **settings):
        analysis, more = ANALYSES[name], {"specimens": specimens} if specimens else {}
        table = {**atlas.cohort.table, **(columns or {})}
        parsed = analysis.settings.parse(settings)
        return analysis.run(atlas, next(folders), parsed, table=table, **more)

    return run
