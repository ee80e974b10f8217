import numpy as np
import pytest

from compute.analyses.compare import CompareSettings, compare
from compute.analyses.longitudinal import LongitudinalSettings, follow_cohort
from compute.analyses.methods import methods_text
from compute.analyses.texture import texture
from compute.analyses.trajectory import TrajectorySettings, fit_trajectory
from compute.deformation.model import Deformation
from compute.deformation.shots import Shot
from compute.deformation.transport import Carried, transport
from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.shapes.cohort import Cohort
from compute.shapes.distance import mean_distance
from compute.shapes.mesh import all_points

AS_PLANTED = {"align": "none", "deformation_width": 8}


def series(specimens, ages, **columns):
    table = {"age": [str(age) for age in ages], **columns}
    return Cohort([f"s{n}" for n in range(len(ages))], specimens, table)


def rms(a, b):
    return np.sqrt(((all_points(a) - all_points(b)) ** 2).sum(axis=1).mean())


@pytest.mark.parametrize(("logarithm", "unit"), [(False, 1), (False, 1e4), (True, 1)])
def test_a_planted_geodesic_is_recovered(planted, tmp_path, logarithm, unit):
    velocity, times = planted.momenta(2.5), np.array([-1, -0.7, 0.1, 0.6, 1])
    age = np.exp if logarithm else lambda time: unit * (time + 5)
    cohort = series([planted.marks(time * velocity) for time in times], age(times))
    settings = TrajectorySettings(logarithm=logarithm, closeness=100, **AS_PLANTED)
    result = fit_trajectory(cohort, tmp_path, settings)
    whole = rms(cohort.specimens[0], cohort.specimens[-1])
    for time in (-0.3, 0.85, 1.2):
        assert rms(result.shape(age(time)), planted.marks(time * velocity)) < 0.01 * whole
    assert rms(result.fit(3), result.shape(age(0.6))) < 1e-3
    assert result.explained > 0.99
    assert "along one geodesic" in methods_text(result)


def test_curves_need_no_correspondence(planted, tmp_path):
    velocity, times = planted.momenta(1.5), [-1, -0.5, 0.5, 1]
    cohort = series([{"ring": planted.ring(time * velocity)} for time in times], times)
    result = fit_trajectory(cohort, tmp_path, TrajectorySettings(**AS_PLANTED))
    truth = planted.ring(0.75 * velocity)
    still = mean_distance(planted.ring(), truth)
    assert mean_distance(result.shape(0.75)["ring"], truth) < 0.1 * still


def test_a_rats_held_out_ages_are_predicted(shared, tmp_path):
    rats = read_cohort(shared / "data/cohorts/rat_skull_growth_2d")
    visits = [s for s, rat in enumerate(rats.table["rat"]) if rat == "1"]
    ages = np.array([float(rats.table["age_days"][visit]) for visit in visits])
    errors = []
    for held in range(1, 7):
        kept = [visit for visit in visits if visit != visits[held]]
        settings = TrajectorySettings(logarithm=True, align="none")
        result = fit_trajectory(rats.select(kept), tmp_path / str(held), settings)
        nearest = kept[np.abs(np.log(np.delete(ages, held) / ages[held])).argmin()]
        truth = rats.specimens[visits[held]]
        errors.append([rms(result.shape(ages[held]), truth), rms(rats.specimens[nearest], truth)])
    ours, nearest = np.mean(errors, axis=0)
    assert ours < 0.6 * nearest


def test_shapes_are_chosen_by_the_table(planted, tmp_path):
    specimens = [planted.marks(planted.momenta()) for _ in range(5)]
    cohort = series(specimens, ["1,5", "NA", "3", "4", "5"], gene=["Aa"] * 4 + ["aa"])
    settings = TrajectorySettings(within="Gene", only=["Aa"], max_iterations=2)
    result = fit_trajectory(cohort, tmp_path, settings)
    assert result.values.tolist() == [1.5, 3, 4]
    assert any("no value in 'age' for 1 shape" in each.fault for each in result.cohort.findings)


@pytest.mark.parametrize(
    ("ages", "settings", "message"),
    [
        ([2, 2, 2], {"on": "age"}, "same 'age'"),
        ([0, 1, 2], {"logarithm": True}, "no logarithm"),
        (["2020-01-13", "2020-06-20", "2021-02-14"], {"logarithm": True}, "holds dates"),
        ([1, 2, "old"], {}, "should hold numbers"),
        ([1, 2, 3], {"on": "weight"}, "no column 'weight'"),
        ([1, 2, 3], {"within": "age"}, "give both"),
        ([1, 2, 3], {"within": "age", "only": ["7"]}, "no value '7'"),
    ],
)
def test_times_that_cannot_be_used_are_refused(planted, tmp_path, ages, settings, message):
    with pytest.raises(InputError, match=message):
        fit_trajectory(
            series([planted.marks()] * 3, ages), tmp_path, TrajectorySettings(**settings)
        )


def followed(planted, rates, schedules):
    """Individuals that differ in shape, whose rates would be these on the planted template."""
    specimens, ages, who = [], [], []
    for number, (rate, times) in enumerate(zip(rates, schedules, strict=True)):
        own = planted.momenta(1.0)
        [end] = transport(Carried(planted.deformation.control_points, own, rate), 8.0)
        shot = Shot(planted.marks(own), Deformation(end.control_points, 8.0), end.momenta)
        specimens += [shot.at(time) for time in times]
        ages += [20 + number + time for time in times]
        who += [number] * len(times)
    groups = ["ab"[2 * number // len(rates)] for number in who]
    return series(specimens, ages, individual=[f"i{number}" for number in who], group=groups)


def test_rates_come_home_whatever_the_schedule(planted, tmp_path):
    rate, schedules = planted.momenta(), [[-1, -0.5, 0, 0.5, 1]] * 4 + [[0, 0.4]] * 4 + [[0]]
    cohort = followed(planted, [rate] * 9, schedules)
    result = follow_cohort(cohort, tmp_path, LongitudinalSettings(period=1, **AS_PLANTED))
    assert result.about["visits"] == [5] * 4 + [2] * 4
    assert any("only one 'age' for 1 individual" in f.fault for f in result.cohort.findings)
    moves = result.deformation.carry(result.momenta, all_points(result.template))
    moves -= all_points(result.template)
    truth = planted.ring(rate).points - planted.points
    spread = np.linalg.norm(moves - moves.mean(axis=0), axis=(1, 2)) / np.linalg.norm(truth)
    assert spread.max() < 0.1
    assert np.linalg.norm(moves.mean(axis=0) - truth) < 0.15 * np.linalg.norm(truth)
    assert result.speeds[:4].mean() == pytest.approx(result.speeds[4:].mean(), rel=0.02)


def test_the_statistics_compare_rates_between_groups(planted, tmp_path):
    usual, faster = planted.momenta(), planted.momenta(0.4)
    rates = [usual + faster * (n >= 6) + planted.momenta(0.15) for n in range(12)]
    cohort = followed(planted, rates, [[-1, 0, 1]] * 12)
    result = follow_cohort(cohort, tmp_path / "rates", LongitudinalSettings(**AS_PLANTED))
    answer = compare(result.folder, tmp_path / "groups", CompareSettings(permutations=199))
    assert answer.summary["p_value"] < 0.02
    assert any("rates of change" in note for note in answer.notes)
    assert "parallel transport" in methods_text(answer)


def test_a_cohort_without_repeated_visits_is_refused(planted, tmp_path):
    cohort = series([planted.marks()] * 3, [1, 2, 3], animal=["a", "b", "c"])
    with pytest.raises(InputError, match="gives 0 individuals with two values"):
        follow_cohort(cohort, tmp_path)


def test_a_regression_is_no_atlas_for_the_statistics(planted, tmp_path):
    cohort = series([planted.marks(planted.momenta()) for _ in range(6)], range(6), group="aaabbb")
    result = fit_trajectory(cohort, tmp_path / "fit", TrajectorySettings(max_iterations=2))
    with pytest.raises(InputError, match="follow from the times alone"):
        compare(result, tmp_path / "groups", CompareSettings(by="group"))


def test_what_is_written_at_one_visit_goes_for_the_individual(planted, tmp_path):
    rings = [{"ring": planted.ring(planted.momenta())} for _ in range(12)]
    table = {
        "animal": "aaabbbcccddd",
        "group": [cell for group in "xyxy" for cell in (group, "", "NA")],
        "weight": ["5", "", "7"] * 4,
    }
    settings = LongitudinalSettings(max_iterations=1, **AS_PLANTED)
    result = follow_cohort(series(rings, [1, 2, 3] * 4, **table), tmp_path / "rates", settings)
    assert (result.cohort.table["group"], result.cohort.table["weight"]) == ([*"xyxy"], [""] * 4)
    with pytest.raises(InputError, match="in an atlas from `anatlas atlas`"):
        texture(result, tmp_path / "texture")


def test_individuals_that_share_a_number_are_not_merged(planted, tmp_path):
    shapes, ages = [planted.marks(planted.momenta()) for _ in range(8)], [1, 2] * 4
    settings = LongitudinalSettings(max_iterations=1)
    with pytest.raises(InputError, match="s0 and s4 have the same 'animal' and time, but another"):
        follow_cohort(series(shapes, ages, animal="11221122", Group="aaaabbbb"), tmp_path, settings)
    rescanned = series(shapes, ages, animal="11221122", scan="aaaabbbb")
    findings = follow_cohort(rescanned, tmp_path, settings).cohort.findings
    assert [each.code for each in findings].count("repeated-visit") == 1
