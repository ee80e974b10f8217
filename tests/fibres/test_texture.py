import numpy as np
import pytest
from scipy.spatial.distance import cdist

from compute.analyses.atlas import build_atlas
from compute.analyses.catalogue import open_result
from compute.analyses.modes import modes
from compute.analyses.texture import TextureSettings, texture
from compute.attachment.diracs import charges_of, diracs_of
from compute.cli.main import main
from compute.deformation.frame import Frame
from compute.errors import InputError
from compute.kernels.arrays import to_host
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import landmarks
from compute.statistics.space import principal_scores
from compute.statistics.texture import (
    CurrentSpace,
    centred_products,
    normals,
    offsets,
    one_deviation,
)
from tests.atlas.problems import ellipsoid, outline
from tests.fibres.bundles import bundle, error, joined, lines_of, planted_cohort

STILL = FitSettings(max_iterations=0, align="none")


def space_of(meshes, width, varifold=False, xp=np):
    frame = Frame(meshes[0].points.mean(axis=0), width, np.float32, xp)
    return CurrentSpace(frame, [mesh.points for mesh in meshes], varifold)


def correlations(scores, values):
    return abs(np.corrcoef(scores.T, values)[-1, :-1])


def cohort_of(meshes):
    return Cohort([f"s{s}" for s in range(len(meshes))], [{"shape": mesh} for mesh in meshes])


@pytest.mark.parametrize("varifold", [False, True])
@pytest.mark.parametrize(
    ("meshes", "width"),
    [([bundle(9, s) for s in range(3)], 5), ([outline(n) for n in (7, 20, 50)], 0.4)],
)
def test_coordinates_have_the_products_of_the_currents(meshes, width, varifold):
    space = space_of(meshes, width, varifold)
    rows = np.stack([space.coordinates(mesh).ravel() for mesh in meshes])
    tables = [diracs_of(mesh, space.frame.centre, width, width, varifold)[0] for mesh in meshes]

    def product(a, b):
        kernel = np.exp(-cdist(a[0].T, b[0].T, "sqeuclidean"))
        return (charges_of(a[1], varifold) @ kernel * charges_of(b[1], varifold)).sum()

    assert error(rows @ rows.T, np.array([[product(a, b) for b in tables] for a in tables])) < 2e-3


@pytest.mark.parametrize("varifold", [False, True])
@pytest.mark.parametrize("mesh", [ellipsoid(3000), outline(300)])
def test_a_small_offset_is_read_back_in_the_datas_units(mesh, varifold):
    moved = mesh.moved_to(mesh.points + 0.01 * normals(mesh))
    space = space_of([mesh, moved], 0.15, varifold)
    found = offsets(space, space.coordinates(moved) - space.coordinates(mesh), mesh)
    assert np.median(found) == pytest.approx(0.01, rel=0.05)


def test_a_device_finds_the_cpus_modes(xp):
    meshes, found = [bundle(4, s) for s in range(3)], []
    for each in (xp, np):
        space = space_of(meshes, 14, xp=each)
        values = each.stack([space.coordinates(mesh) for mesh in meshes])
        scores = principal_scores(centred_products(values))
        change = one_deviation(values, scores[:, 0])
        few = to_host(space.compressed(change, 0.7, 5).charges)
        found.append((scores, space.field(change, meshes[0].points), few))
    assert max(map(error, *found)) < 1e-3


@pytest.mark.parametrize("where", ["whole", "side"])
def test_a_planted_density_is_texture_and_not_deformation(tmp_path, where):
    cohort, sparse, bends = planted_cohort(where, count=200, subjects=8)
    atlas = build_atlas(cohort, tmp_path / "atlas", FitSettings(tolerance=0.01))
    deformation, found = modes(atlas, tmp_path / "modes").scores, texture(atlas, tmp_path / "t")
    assert correlations(found.scores, sparse)[0] > 0.95
    assert correlations(deformation, bends)[0] > 0.8
    assert correlations(deformation, sparse)[0] < 0.4
    assert (
        correlations(deformation, sparse) ** 2 @ deformation.var(0)
        < 0.14 * deformation.var(0).sum()
    )


@pytest.mark.parametrize("metric", ["current", "varifold"])
@pytest.mark.parametrize("full_resolution", [False, True])
def test_the_map_gives_the_change_of_density_in_percent(tmp_path, metric, full_resolution):
    lines, copies = lines_of(bundle(30)), np.array([1, 2, 2, 5])
    meshes = [joined([line + 1e-3 * n for n in range(k) for line in lines]) for k in copies]
    settings = STILL.model_copy(update={"full_resolution": full_resolution})
    atlas = build_atlas(cohort_of(meshes), tmp_path / "atlas", settings)
    found = texture(atlas, tmp_path / "texture", TextureSettings(metric=metric))
    assert found.maps[0] == pytest.approx(100 * copies.std(ddof=1) / copies.mean(), rel=0.02)
    assert found.strokes(0, "shape")[1].mean() > 0.8


def test_fibres_that_the_template_lacks_show_as_diracs(tmp_path):
    lines = lines_of(bundle(40))
    branch = [line + np.array([0, 0, 25]) for line in lines[:15]]
    meshes = [joined(lines + branch * (s == 3)) for s in range(4)]
    found = texture(build_atlas(cohort_of(meshes), tmp_path / "atlas", STILL), tmp_path / "texture")
    strokes, signs = found.strokes(0, "shape")
    assert cdist(strokes[signs > 0].mean(axis=1), np.concatenate(branch)).min(axis=1).mean() < 4
    assert signs.mean() > 0.8


def test_a_bundle_with_no_common_direction_is_taken_as_a_varifold(tmp_path):
    rays = np.random.default_rng(0).normal(size=(3, 110, 1, 3)) * np.linspace(1, 9, 4)[:, None]
    atlas = build_atlas(cohort_of([joined(list(each)) for each in rays]), tmp_path / "atlas", STILL)
    assert texture(atlas, tmp_path / "texture").objects["shape"]["metric"] == "varifold"


def test_the_command_writes_scores_shapes_and_methods(tmp_path, capsys):
    meshes = [outline(60).moved_to(outline(60).points * size) for size in (1, 1.01, 1.03)]
    build_atlas(cohort_of(meshes), tmp_path / "atlas", STILL)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["texture", str(tmp_path / "atlas"), "--out", str(tmp_path / "out")])
    found = open_result(tmp_path / "out")
    assert found.conclusion in capsys.readouterr().out
    sizes = [np.ptp(found.along(0, sigmas)["shape"].points[:, 0]) for sigmas in (-1, 0, 1)]
    assert np.diff(sizes) / sizes[1] == pytest.approx(np.std([1, 1.01, 1.03], ddof=1), rel=0.3)
    assert (tmp_path / "out/vtk/texture_1_plus_1sd.vtk").exists()
    assert (tmp_path / "out/tables/scores.csv").exists()
    assert "NeuroImage 55" in (tmp_path / "out/methods.txt").read_text()


@pytest.mark.parametrize(
    ("meshes", "width", "message"),
    [
        ([landmarks(np.diag([1, 2, n])) for n in (3, 4, 5)], None, "need curves or surfaces"),
        ([outline(40)] * 3, None, "no texture"),
        ([outline(n) for n in (20, 30, 40)], 1e-6, "does not suit"),
    ],
)
def test_what_has_no_texture_is_refused(tmp_path, meshes, width, message):
    atlas = build_atlas(cohort_of(meshes), tmp_path / "atlas", STILL)
    with pytest.raises(InputError, match=message):
        texture(atlas, tmp_path / "texture", TextureSettings(width=width))
