import numpy as np
import pytest

from compute.analyses.catalogue import open_result
from compute.files.cohorts import read_cohort
from compute.files.contours import outlined
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import all_points, landmarks
from compute.shapes.synthetic import BULGE, demo_cohort
from tests.images.blobs import LUMPS, body, pictured


def test_all_the_modes_rebuild_a_subjects_fit(ask, rings):
    result = open_result(ask("modes").folder)
    sigmas = result.scores[5] / result.deviations
    momenta = result.mean + sum(result.along(m, s) - result.mean for m, s in enumerate(sigmas))
    np.testing.assert_allclose(
        all_points(result.shape(momenta)), all_points(rings.fit(5)), atol=1e-3
    )
    assert (result.generalisation <= result.compactness + 1e-9).all()


@pytest.mark.parametrize(
    ("scheme", "related", "total"),
    [("leave-1-out", None, 24), ("leave-2-out", None, 288), ("leave-2-out", "litter", 144)],
)
def test_a_real_difference_is_classified(ask, scheme, related, total):
    result = ask("classify", scheme=scheme, related=related, permutations=99)
    assert (result.summary["correct"], result.summary["total"]) == (total, total)
    assert result.summary["p_value"] <= 0.03
    assert result.summary["auc"] == {"control": 1, "mutant": 1}
    assert ((result.scores[:, 1] > 0) == result.labels).all()


def test_another_column_gets_its_own_answer_and_a_seed_repeats_it(ask):
    first, again = (ask("classify", by="sex", scheme="folds", threads=n) for n in (1, 2))
    assert first.table == {"sex": ["F", "M"] * 12}
    assert first.summary["p_value"] > 0.05
    np.testing.assert_array_equal(first.null, again.null)


def test_group_means_and_maps_show_the_moved_landmark(ask):
    result = ask("compare", adjust=["size"], permutations=199)
    assert result.summary["p_value"] == result.summary["pairs"][0]["p_value"] == 0.005
    result = ask("compare", adjust=["age"], reference="MUTANT", permutations=199)
    control, mutant = (all_points(result.shape(mean)) for mean in result.means)
    assert np.ptp(mutant[:, 0]) - np.ptp(control[:, 0]) == pytest.approx(1.5, abs=0.2)
    moves, sizes = result.maps[0].values()
    assert moves.significant[0]
    assert moves.values[0] == pytest.approx(1.5, abs=0.2)
    assert moves.values[1:].max() < 0.3
    assert sizes.values[0] < 0
    assert sizes.negative == "control is smaller than mutant"


def test_pairs_of_several_groups_are_corrected(ask):
    groups = ["a", "b"] * 6 + ["c"] * 12
    pairs = ask("compare", {"group": groups}, adjust=["age"], permutations=199).summary["pairs"]
    assert [pair["groups"] for pair in pairs] == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert pairs[0]["p_value"] > 0.05
    assert pairs[1]["p_value"] == pytest.approx(3 * pairs[1]["uncorrected_p_value"])


def test_regression_recovers_the_planted_growth(ask):
    result = ask("regress", on="age", adjust=["group"], permutations=199)
    young, old = (all_points(result.shape(result.at(age))).std(axis=0).sum() for age in (10, 30))
    assert old / young == pytest.approx(1.05 / 0.95, abs=0.01)
    assert result.summary["p_value"] == 0.005
    assert result.maps[0]["size"].values.min() > 0


def test_size_is_the_specimens_own_even_where_alignment_removed_it(ask, build, ring_cohort):
    scaled = build(ring_cohort(), align="similarity")
    sizes = [ask("regress", permutations=19, **atlas).values for atlas in ({}, {"atlas": scaled})]
    np.testing.assert_allclose(*sizes, atol=1e-5)


@pytest.mark.parametrize(("bump", "allometric"), [(0, False), (6, True)])
def test_mere_enlargement_is_no_effect_of_size(ask, build, ring_cohort, bump, allometric):
    result = ask("regress", atlas=build(ring_cohort(bump=bump)), permutations=99)
    assert (result.summary["p_value"] <= 0.05) == allometric


def test_a_swelling_inside_an_image_is_mapped(ask, build):
    rng, specimens = np.random.default_rng(0), []
    for swelling in [0, 1] * 6:
        image = pictured(swelling=swelling)
        places = image.positions(np.indices(image.values.shape).reshape(2, -1).T)
        places += np.sin(places @ rng.normal(0, 0.3, (2, 4)) + 1) @ rng.normal(0, 0.1, (4, 2))
        specimens.append({"scan": outlined(image.with_values(body(places, swelling)))})
    cohort = Cohort([*map(str, range(12))], specimens, {"group": ["a", "b"] * 6})
    result = ask("compare", atlas=build(cohort, align="none", deformation_width=4))
    percent, p = result.voxel_maps(0)["scan"]
    grown = percent.positions(np.argwhere((p.values <= 0.05) & (percent.values > 0)))
    assert np.linalg.norm(grown.mean(axis=0) - LUMPS[1, :2]) < 1.5
    assert (percent.values[0, 0], p.values[0, 0]) == (0, 1)
    assert (result.folder / "nifti/map_1_size_p.nii.gz").exists()


def test_clusters_match_groups_that_they_never_saw(ask, build, ring_cohort):
    result = ask("cluster", by="group", atlas=build(ring_cohort(), align="similarity"))
    assert result.summary["adjusted_rand"] == 1
    assert result.summary["p_value"] <= 0.05


def test_a_mislabelled_subject_is_atypical_of_its_group_only(ask):
    groups = ["mutant"] + ["control"] * 11 + ["mutant"] * 12
    assert ask("atypicality", {"group": groups}, by="group").flagged.nonzero()[0].tolist() == [0]
    assert not ask("atypicality").flagged[0]


@pytest.mark.parametrize("align", ["rigid", "similarity"])
def test_new_specimens_are_classified_and_a_strange_one_flagged(ask, build, ring_cohort, align):
    atlas, new = build(ring_cohort(), align=align), ring_cohort(seed=1).select([3, 4, 15, 16])
    turned = [
        {"shape": landmarks(all_points(each) @ [[0, 1], [-1, 0]] + 50)} for each in new.specimens
    ]
    strange = all_points(new.specimens[0]) + 2.0 * (np.arange(8) == 3)[:, None]
    new = Cohort([*new.names, "odd"], [*turned, {"shape": landmarks(strange)}])
    result = ask("place", atlas=atlas, specimens=new, by="group")
    assert result.predicted[:4].tolist() == [0, 0, 1, 1]
    assert result.flagged.tolist() == [False] * 4 + [True]
    assert result.tables(result.names)["placed"].rows[4][4] == ""
    alone = ask("place", atlas=atlas, specimens=new.select([2]), by="group")
    np.testing.assert_allclose(alone.scores[0], result.scores[2], atol=1e-3)


def test_a_member_placed_anew_lands_on_its_own_scores(ask, ring_cohort):
    placed, modes = ask("place", specimens=ring_cohort().select([2, 20])), ask("modes")
    np.testing.assert_allclose(placed.scores, modes.scores[[2, 20]], atol=0.1 * modes.deviations[0])


def test_placing_uses_the_cohorts_frame_and_not_the_templates(ask, build, shared):
    """An image template's outline lies two pixels from those of its subjects."""
    cohort = read_cohort(shared / "data" / "cohorts" / "corpus_callosum_images").select(range(12))
    atlas = build(cohort)
    placed = ask("place", atlas=atlas, specimens=cohort.select(range(1, 12, 2)))
    pairs = zip(placed.targets, atlas.targets[1::2], strict=True)
    assert np.mean([np.abs(all_points(a) - all_points(b)).mean() for a, b in pairs]) < 0.4


def test_the_demos_maps_find_the_bulge_and_nothing_else(ask, build):
    atlas = build(demo_cohort())
    result, points = ask("compare", atlas=atlas), all_points(atlas.template)
    distances = np.linalg.norm(points - BULGE.centre, axis=1)
    objects = np.array([name for name, mesh in atlas.template.items() for _ in mesh.points])
    assert result.summary["p_value"] <= 0.05
    for each in result.maps[0].values():
        assert each.significant[distances.argmin()]
        assert each.values[each.significant].min() > 0
        assert distances[each.significant].max() < 2 * BULGE.width
        assert set(objects[each.significant]) == {BULGE.structure}
    moves = result.maps[0]["displacement"]
    assert moves.values.max() == pytest.approx(BULGE.height, rel=0.2)
    assert moves.positive == "patient lies further out than control"


@pytest.mark.parametrize(("name", "fewest"), [("ape_crania_3d", 50), ("ape_skulls_2d", 144)])
def test_real_landmarks_are_classified_as_well_as_by_procrustes(ask, build, shared, name, fewest):
    atlas = build(read_cohort(shared / "data" / "cohorts" / name))
    assert ask("classify", atlas=atlas, permutations=19).summary["correct"] >= fewest


def test_the_clusters_of_a_large_cohort_are_tested_on_a_sample(ask, monkeypatch):
    monkeypatch.setattr("compute.statistics.clusters.MOST_TESTED", 18)
    result = ask("cluster")
    assert (len(result.labels), result.notes) == (24, ["The test used a random sample of 18."])
