import json

import numpy as np
import pytest

from benchmarks import growth_calibration as simulated
from compute.analyses.catalogue import ANALYSES, open_result
from compute.analyses.growth import find_growth
from compute.analyses.growth_examples import EXAMPLES, paper_examples
from compute.analyses.growth_pairs import choose
from compute.analyses.growth_report import factor_in_words
from compute.analyses.growth_settings import GrowthSettings, MatchingSettings
from compute.cli.main import main
from compute.errors import InputError
from compute.metamorphosis.examples import criss_cross, squeeze
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import all_points, landmarks

QUICK = {"samples": 80}
SQUARE = np.array([[-0.5, -0.4], [0.5, -0.5], [0.4, 0.5], [-0.4, 0.4], [0, 0.1]])
PULLED = SQUARE + np.array([[0.01, 0], [0, 0.02], [-0.1, 0.1], [0, 0], [0.02, -0.01]])


def cohort_of(*shapes, **table):
    names = [f"secret{s}" for s in range(len(shapes))]
    return Cohort(names, [{"shape": landmarks(shape)} for shape in shapes], table)


def run(out, cohort, **settings):
    return find_growth(cohort, out, GrowthSettings.parse(QUICK | settings))


def anatlas(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(each) for each in arguments])
    return stop.value.code


def outline(seed=0, count=20):
    return simulated.pair(np.random.default_rng(seed), 2, count)[:2]


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """Two neighbours part, far from the origin. The target is turned and larger."""
    source, target = outline()
    target[4:6] += [[1, 7], [0, -6]]
    cohort = cohort_of(source + 500, 1.3 * target[:, ::-1] * [1, -1])
    return cohort, run(tmp_path_factory.mktemp("grown"), cohort, samples=2000)


def test_growth_is_shown_where_it_is_in_the_source_s_coordinates(grown):
    cohort, result = grown
    summary, source = result.summary, all_points(cohort.specimens[0])
    assert (summary["verdict"], summary["show_site"], summary["mixed"]) == ("evidence", True, True)
    assert result.source == pytest.approx(source)
    assert summary["posterior_mean"] == pytest.approx(source[4], abs=7)
    peak = np.unravel_index(result.nu.values.argmax(), result.nu.values.shape)
    assert result.nu.ticks[[0, 1], peak] == pytest.approx(summary["posterior_mean"], abs=3)
    well = np.unravel_index(result.landscape.values.argmin(), result.landscape.values.shape)
    assert result.landscape.ticks[[0, 1], well] == pytest.approx(result.sites[0], abs=6)
    assert result.nu_at_landmarks.argmax() in (4, 5)


def test_the_folder_holds_every_panel_and_names_only_in_one_file(grown):
    result = open_result(grown[1].folder)
    paths = result.trajectories
    assert paths["selective"].positions[[0, -1]] == pytest.approx(
        np.stack([result.source, result.target])
    )
    assert paths["metamorphosis"].action < paths["selective"].action
    assert paths["lddmm"].positions.shape == (17, 20, 2)
    assert np.ptp(result.warped_grid[0], axis=1).min(axis=1) == pytest.approx(0)
    assert 1 < abs(result.warped_grid[-1] - result.warped_grid[0]).max() < 30
    assert result.samples.shape == (*result.actions.shape, 1, 2) == (8, 250, 1, 2)
    assert result.autocorrelation[0].tolist() == [1] * len(result.summary["series"])
    assert [f.name for f in result.folder.iterdir() if b"secret" in f.read_bytes()] == [
        "subjects.json"
    ]


def test_units_do_not_matter_and_a_seed_fixes_the_chain(tmp_path):
    source, target = outline(count=10)
    first, again = (run(tmp_path / name, cohort_of(source, target)) for name in "ab")
    other = run(tmp_path / "c", cohort_of(source / 1000, target * 7 + 3))
    np.testing.assert_equal(again.samples, first.samples)
    assert other.samples * 1000 == pytest.approx(first.samples, abs=1e-4)
    assert other.summary["log10_bayes_factor"] == pytest.approx(first.summary["log10_bayes_factor"])
    assert (first.summary["verdict"], first.summary["show_site"]) == ("none", False)
    assert "have not mixed" in first.summary["mixing"]


def test_a_misplaced_landmark_is_named_by_its_number_in_the_file(tmp_path):
    source, target = outline()
    target[11] += 6
    source[2] = np.nan
    summary = run(tmp_path, cohort_of(source, target), missing_landmarks="drop-point").summary
    assert (summary["verdict"], summary["hangs_on"]) == ("one-landmark", 12)
    assert "hangs on landmark 12" in summary["evidence"]


def test_two_sites_that_mask_each_other_are_both_found_and_mapped(tmp_path):
    source, target, sites = simulated.two_bumps(np.random.default_rng(1), 2, 30, 8)
    result = run(tmp_path, cohort_of(source, target))
    summary, sites = result.summary, sites[sites[:, 0].argsort()]
    assert summary["log10_bayes_factor"] < 1.5 < summary["found_sites"][1]["log10_bayes_factor"]
    assert (summary["verdict"], summary["settings"]["centroids"]) == ("evidence", 2)
    assert result.sites == pytest.approx(sites, abs=10)
    assert "also evidence" in summary["evidence"]


def test_two_misplaced_landmarks_are_both_named(tmp_path):
    source, target = outline()
    target[[3, 12]] += 6
    summary = run(tmp_path, cohort_of(source, target)).summary
    assert summary["verdict"] == "one-landmark"
    assert {site["hangs_on"] for site in summary["found_sites"]} == {4, 13}


def test_a_match_under_a_placed_site_is_cheapest_where_growth_was(grown, tmp_path):
    parent = grown[1]
    there, elsewhere = (
        ANALYSES["matching"].run(parent, tmp_path / str(n), MatchingSettings(sites=[site.tolist()]))
        for n, site in enumerate([parent.sites[0], parent.source.mean(axis=0) + 200])
    )
    action = there.trajectories["selective"].action
    assert action == pytest.approx(parent.trajectories["selective"].action)
    assert elsewhere.trajectories["selective"].action > 1.5 * action
    assert (there.summary["notes"], len(elsewhere.summary["notes"])) == ([], 1)
    with pytest.raises(InputError, match="write each site as x,y"):
        ANALYSES["matching"].run(parent, tmp_path / "3d", MatchingSettings(sites=[[1, 2, 3]]))


def test_too_large_a_deformation_gets_the_geodesic_posterior_and_no_bayes_factor(tmp_path):
    target = SQUARE.copy()
    target[4] = [0.399, 0.499]
    summary = run(tmp_path, cohort_of(SQUARE, target), floor=1e-3, growth_width=0.3).summary
    assert summary["frozen_error"] > 0.1
    assert (summary["log10_bayes_factor"], summary["verdict"]) == (None, "not-assessed")
    assert "too large" in summary["evidence"]


def test_coincident_landmarks_are_solved_or_left_out(tmp_path):
    source, target = outline(count=10)
    source[1], source[9], target[9] = source[0], source[4], target[4]
    result = run(tmp_path, cohort_of(source, target), floor=0.02)
    assert result.numbers.tolist() == list(range(1, 10))
    assert result.trajectories["selective"].miss < 1e-6
    assert not result.trajectories["lddmm"].exact


@pytest.mark.parametrize(
    ("shapes", "settings", "message"),
    [
        ((SQUARE, PULLED[:4]), {}, "secret0 has 5 landmarks in 2D, and secret1 has 4"),
        ((SQUARE, np.c_[PULLED, PULLED[:, 0]]), {}, "has 5 landmarks in 3D"),
        ((SQUARE, SQUARE), {"model": "paper"}, "identical"),
        ((SQUARE, 3 - 2 * SQUARE), {}, "the same but for position, rotation and size"),
        ((SQUARE, 0 * SQUARE), {}, "fewer than two distinct points"),
        ((SQUARE[:3], PULLED[:3]), {}, "needs 4 distinct landmarks"),
        ((np.ones((301, 2)),) * 2, {}, "at most 300"),
        ((SQUARE * 1000, PULLED * 1000), {"model": "paper"}, "widths in the data's units"),
        ((SQUARE, PULLED), {"growth_width": 0.01}, "too narrow"),
        ((SQUARE, PULLED), {"landmarks": "jaw"}, "no object 'jaw'"),
        ((SQUARE, PULLED, PULLED), {}, "Say where growth starts and ends"),
        ((SQUARE, PULLED), {"source": "secret0", "target": "SECRET0"}, "Both ends"),
        ((SQUARE, PULLED), {"paired_by": "rat"}, "needs a column to compare by"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(tmp_path, shapes, settings, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, cohort_of(*shapes), **settings)
    assert not list(tmp_path.iterdir())


def test_pairs_are_found_by_a_column_however_its_values_are_typed():
    table = {"Age": ["7", "150", "150.0", "7", "7", "30"], "rat": ["a", "b", "a", "b", "c", "c"]}
    cohort, ends = cohort_of(*[SQUARE] * 6, **table), {"source": "007", "target": "150"}
    assert choose(cohort, GrowthSettings(by="age", paired_by="rat", **ends))[2:] == ([0, 3], [2, 1])
    assert choose(cohort, GrowthSettings(by="age", **ends)) == (
        "groups",
        ("7", "150"),
        [0, 3, 4],
        [1, 2],
    )
    with pytest.raises(InputError, match=r"no age '8'\. Choose two of: 7, 30, 150"):
        choose(cohort, GrowthSettings(by="age", source="8", target="150"))
    with pytest.raises(InputError, match="must name each individual once"):
        choose(cohort, GrowthSettings(by="age", paired_by="age", **ends))


@pytest.mark.parametrize(
    ("cells", "source", "target"),
    [
        (["1,5", "7,5", "75"], "1,5", "7.50"),
        (["13.01.2020", "20.06.2020", "14.02.2021"], "13.01.2020", "2020-06-20"),
    ],
)
def test_a_stage_is_named_as_the_table_has_it(cells, source, target):
    settings = GrowthSettings(by="age", source=source, target=target)
    assert choose(cohort_of(*[SQUARE] * 3, age=cells), settings)[2:] == ([0], [1])


def test_a_match_says_what_it_repaired_and_ignores_no_option(tmp_path, capsys):
    files, first = [tmp_path / name for name in ("a.csv", "b.csv")], tmp_path / "m"
    for file, points in zip(files, (SQUARE, np.r_[PULLED[:4], [[np.nan] * 2]]), strict=True):
        np.savetxt(file, points, delimiter=",", header="x,y", comments="")
    assert anatlas("match", *files, "--out", first) == 0
    assert "lacks landmark 5" in capsys.readouterr().out
    assert anatlas("match", first, "--sites", "0,4; 0,5", "--out", tmp_path / "n") == 0
    assert open_result(tmp_path / "n").sites.tolist() == [[0.4, 0.5]]
    assert "--model was settled" in anatlas("match", first, "--model", "paper", "--out", tmp_path)
    assert "a.csv is one shape" in anatlas("match", files[0], "--out", tmp_path / "x")


def test_a_cohort_shows_growth_too_small_for_one_pair_and_how_stable_it_is(tmp_path):
    sources, targets = simulated.cohort(np.random.default_rng(0), 2, 16)
    targets[:, 4] += 2
    table = {"stage": ["young"] * 18 + ["old"] * 18, "animal": [str(n % 18) for n in range(36)]}
    cohort = cohort_of(*sources, *(2 * targets), **table).without(["secret20"])
    result = run(tmp_path, cohort, by="stage", paired_by="animal", source="young", target="old")
    summary = result.summary
    assert (summary["design"], summary["subjects"], summary["hangs_on"]) == ("pairs", 34, 5)
    assert summary["notes"] == ["Left out for lack of a partner: 1 subject."]
    assert result.source == pytest.approx(sources.mean(axis=0), abs=0.5)
    assert result.bootstrap.log10_bayes_factors.std() > 0.01
    assert np.median(result.bootstrap.sites, axis=0) == pytest.approx(result.source[4], abs=6)


@pytest.mark.parametrize(
    ("log10", "words"), [(0.999, "9.9"), (1, "10"), (-0.07, "0.85"), (10.24, "1.7e10")]
)
def test_a_bayes_factor_is_never_rounded_up(log10, words):
    assert factor_in_words(log10) == words


def test_the_demo_s_settings_pick_the_paper_s_examples():
    cohort = paper_examples()
    for title, make in (("Criss-cross", criss_cross), ("Squeeze", squeeze)):
        chosen = choose(cohort, GrowthSettings.parse(EXAMPLES[title]))[2:]
        ends = [cohort.specimens[s]["shape"].points.T for [s] in chosen]
        np.testing.assert_array_equal(ends, make())


def test_the_commands_keep_their_contract(tmp_path, capsys):
    files = [tmp_path / name for name in ("a.csv", "b.csv")]
    for file, points in zip(files, (SQUARE, PULLED), strict=True):
        np.savetxt(file, points, delimiter=",", header="x,y", comments="")
    options = [
        "--model",
        "paper",
        "--growth-width",
        "0.4",
        "--floor",
        "0.05",
        "--centroids",
        "2",
        "--sampler",
        "pcn",
    ]
    assert (
        anatlas("growth", *files, "--out", tmp_path / "g", *options, "--samples", 40, "--chains", 2)
        == 0
    )
    summary = json.loads((tmp_path / "g/summary.json").read_text())
    assert np.shape(summary["posterior_mean"]) + np.shape(summary["posterior_covariance"]) == (
        2,
        2,
        2,
    )
    assert (summary["log10_bayes_factor"], summary["failed_solves"]) == (None, 0)
    assert 0 < summary["effective_samples"] < 100
    assert (
        anatlas("match", *files, "--out", tmp_path / "m", "--sites", "0.4,0.5", "--sites", "0 0")
        == 0
    )
    assert open_result(tmp_path / "m").sites.tolist() == [[0.4, 0.5], [0, 0]]
    assert "Action by LDDMM" in capsys.readouterr().out
    assert "--cohort" in anatlas("growth", *files, "--by", "age", "--out", tmp_path / "x")


def test_the_rats_show_no_local_growth(shared, tmp_path, capsys):
    rats = ["--cohort", shared / "data/cohorts/rat_skull_growth_2d", "--samples", 80]
    pairing = ["--by", "age_days", "--paired-by", "rat"]
    assert anatlas("growth", 7, 150, *rats, *pairing, "--out", tmp_path) == 0
    assert "no evidence of local growth" in capsys.readouterr().out
    assert open_result(tmp_path).summary["subjects"] == 36
