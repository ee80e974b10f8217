"""Tables as users really keep them."""

from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from compute.analyses.columns import grouping_columns, numeric_columns
from compute.errors import InputError

GROUPS = ["control"] * 12 + ["mutant"] * 12


@pytest.mark.parametrize(
    ("analysis", "cells", "given", "words"),
    [
        ("classify", ["a"] * 24, {"by": "x"}, "Every subject is in one group"),
        ("compare", ["a"] * 23 + ["b"], {"by": "x"}, "group b has only one subject"),
        ("classify", [""] * 24, {"by": "x"}, "is empty"),
        ("classify", ["a", "b"] + [""] * 22, {"by": "x"}, "Too few subjects remain"),
        ("classify", GROUPS, {"by": "genotype"}, "no column 'genotype'. It has: group, age"),
        ("classify", GROUPS, {"by": "age"}, "too many to be groups"),
        ("classify", GROUPS, {"groups": ["control", "ko"]}, "no group 'ko'"),
        ("classify", GROUPS, {"related": "x"}, "2 sets of relatives"),
        ("classify", GROUPS, {"by": "litter", "related": "litter"}, "holds a single 'litter'"),
        ("classify", GROUPS[1:], {}, "23 values for 24 subjects"),
        ("compare", GROUPS, {"adjust": ["x"]}, "cannot be told from that of x"),
        ("regress", GROUPS, {"on": "x"}, "Compare its groups instead"),
        ("regress", ["3"] * 24, {"on": "x"}, "the same 'x'"),
        ("regress", ["3", "4"] * 11 + ["5", "6 y"], {"adjust": ["x"]}, "has 6 y. Correct"),
        ("regress", ["3/4/2021", "4/3/2021"] * 12, {"on": "x"}, "'x' has 3/4/2021, whose day may"),
        ("regress", ["3/14/2021", "14/3/2021"] * 12, {"on": "x"}, "3/14/2021 and 14/3/2021"),
        ("regress", [f"{n} {'gd'[n % 2]}" for n in range(24)], {"adjust": ["x"]}, "hold numbers"),
        ("cluster", GROUPS, {"clusters": 24}, "only 24 subjects"),
    ],
)
def test_an_unusable_column_is_explained(ask, tmp_path, analysis, cells, given, words):
    with pytest.raises(InputError, match=words):
        ask(analysis, {"x": cells}, **given)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_missing_values_and_a_group_of_one_are_left_out_and_said_to_be(ask):
    result = ask("classify", {"group": ["", "NA", "odd", *GROUPS[3:]]}, permutations=19)
    assert result.subjects.tolist() == list(range(3, 24))
    assert result.notes == [
        "Left out: 2 subjects with no value in 'group'.",
        "Left out: 1 subject whose group in 'group' has only one subject.",
    ]


def test_untidy_cells_give_the_same_answer_as_tidy_ones(ask, rings):
    untidy = {
        "group": ["Control", " control ", *GROUPS[2:]],
        "age": [age.replace(".", ",") for age in rings.cohort.table["age"]],
    }
    tidy = ask("compare", adjust=["age"], permutations=19)
    found = ask("compare", untidy, by="Group", adjust=["AGE"], permutations=19)
    assert (found.groups, found.summary["statistic"]) == (tidy.groups, tidy.summary["statistic"])


@pytest.mark.parametrize(
    "spell",
    [lambda n: f"{n},0 Wks", lambda n: f"{date(2020, 1, 1) + timedelta(weeks=n):%d/%m/%Y}"],
)
def test_dates_and_units_are_numbers(ask, spell):
    weeks = [1, 1, *range(22)]
    table = {"x": [*map(spell, weeks)], "plain": [*map(str, weeks)]}
    for run in (lambda c: {"on": c}, lambda c: {"on": "age", "adjust": [c]}):
        found, plain = (ask("regress", table, permutations=19, **run(c)) for c in table)
        assert found.summary["statistic"] == pytest.approx(plain.summary["statistic"])


def test_a_few_shared_dates_are_batches(ask):
    table = {"x": ["2020-01-01", "2020-01-02", "2021-01-01"] * 8, "plain": list("abc") * 8}
    dated, named = (ask("regress", table, on="age", adjust=[c], permutations=19) for c in table)
    np.testing.assert_allclose(dated.slope, named.slope)


def test_one_animal_in_two_spellings_is_one_block(ask):
    table = {"animal": [name for n in range(12) for name in (f"R {n:02}", f"r_{n}")]}
    related = ask("modes", table, related="animal")
    assert (related.summary["blocks"], related.notes) == (12, [])


def test_shapes_of_one_animal_are_related_unless_the_user_says_otherwise(ask):
    table = {"Animal ID": [str(n // 2) for n in range(24)]}
    usual, apart = (ask("classify", table, permutations=19, related=r) for r in (None, "None"))
    assert (usual.summary["blocks"], apart.summary["blocks"]) == (12, 24)
    assert "with the same 'Animal ID' together" in usual.method
    assert "together" not in apart.method
    assert apart.settings["related"] == "none"


def test_the_column_of_groups_is_not_taken_for_that_of_relatives(ask):
    found = ask("classify", {"Animal": ["cat", "dog", "fox"] * 8}, by="animal", permutations=19)
    assert (found.groups, found.summary["blocks"]) == (["cat", "dog", "fox"], 24)


def test_genotypes_that_differ_in_case_stay_apart(ask):
    assert len(ask("classify", {"group": ["AA", "Aa", "aa"] * 8}, permutations=19).groups) == 3


def test_coded_categories_are_adjusted_for_as_words_are(ask):
    table = {"words": list("abc") * 8, "few": list("123") * 8, "odd": ["1.1", "1.2", "2.1"] * 8}
    words, *coded = (
        ask("regress", table, on="age", adjust=[name], categorical=["odd"], permutations=19)
        for name in table
    )
    for each in coded:
        np.testing.assert_allclose(each.slope, words.slope)
        assert "by category" in each.method


def test_too_few_permutations_to_reject_are_pointed_out(ask):
    result = ask("compare", {"group": ["a", "a", "b", "b"] + [""] * 20})
    assert "only 6 different permutations" in result.notes[-1]


def test_only_useful_columns_are_offered(rings):
    assert grouping_columns(rings.cohort.table) == ["group", "sex", "litter"]
    assert numeric_columns(rings.cohort.table) == ["age"]


def cells(*values):
    return st.lists(st.sampled_from(["", *values]), min_size=24, max_size=24)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["classify", "compare", "atypicality", "regress"]),
    st.fixed_dictionaries({"group": cells("1", "2", "3", ""), "x": cells(*"abcde")}),
    st.sampled_from([None, "x", "litter"]),
    st.sampled_from(["leave-1-out", "leave-2-out", "folds"]),
)
def test_any_table_gets_finite_numbers_or_an_explanation(ask, analysis, table, related, scheme):
    own = {
        "classify": {"scheme": scheme, "permutations": 19},
        "compare": {"adjust": ["sex"], "permutations": 19},
        "regress": {"on": "group", "adjust": ["age"], "permutations": 19},
        "atypicality": {"by": "group"},
    }
    try:
        result = ask(analysis, table, related=related, **own[analysis])
    except InputError:
        return
    assert all(np.isfinite(array).all() for array in result.arrays.values())
