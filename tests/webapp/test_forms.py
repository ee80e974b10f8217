import pytest
from django.utils.html import escape
from hypothesis import given
from hypothesis import strategies as st

from compute.preparation.settings import FitSettings
from webapp.runs.forms import CONCERNS, SettingsForm
from webapp.runs.models import Run
from webapp.wording import value_in_words


def submitted(typed, objects=()):
    form = SettingsForm(FitSettings, typed, objects=dict.fromkeys(objects, ()))
    return FitSettings.parse(form.given) if form.is_valid() else form.errors


def test_the_api_has_every_setting_and_the_form_those_that_bear_on_landmarks(checked):
    page = checked.page("new/atlas/")
    schemas = checked.client.get("/api/openapi.json").json()["components"]["schemas"]
    assert list(schemas["FitSettings"]["properties"]) == list(FitSettings.model_fields)
    for name, field in FitSettings.model_fields.items():
        shown = name == "missing_landmarks" or name not in [*CONCERNS, "objects"]
        assert (escape(field.description) in page) == shown
        assert field.json_schema_extra["unit"] in page or not shown


def test_each_object_is_offered_the_settings_of_its_kind():
    fields = SettingsForm(FitSettings, objects={"marks": ["landmarks"], "jaw": ["surface"]}).fields
    widths = [name for name in fields if name.endswith("attachment_width")]
    assert widths == ["attachment_width", "object1-attachment_width"]


def test_the_suggestions_are_what_the_run_then_uses(checked, work):
    address, typed = f"/studies/{checked.study}/new/atlas/", {"max_iterations": "1"}
    plan = checked.client.post(f"{address}plan/", typed).text
    checked.client.post(address, typed)
    work()
    used = checked.api("get", f"/runs/{Run.objects.get(analysis='atlas').pk}/summary").json()[
        "settings"
    ]
    assert f"Suggested: {value_in_words(used['deformation_width'])}<" in plan


@given(st.floats(1e-6, 1e6), st.sampled_from(["none", "rigid"]), st.booleans())
def test_a_form_sent_as_it_was_shown_keeps_its_settings(width, align, frozen):
    values = {"deformation_width": width, "align": align, "freeze_control_points": frozen}
    values["objects"] = {"<b>": {"noise": width}}
    shown = SettingsForm(FitSettings, given=values, objects={"a": [], "<b>": []})
    typed = {field.name: str(field.value()) for field in shown if field.value() is not None}
    assert submitted(typed, ["a", "<b>"]) == FitSettings.parse(values)


def test_a_decimal_comma_is_a_decimal_point():
    assert submitted({"noise": " 0,125 "}).noise == 0.125


@pytest.mark.parametrize("typed", ["1,000", "-1", "0", "nan", "inf", "wide"])
def test_a_bad_number_is_refused_at_its_field(typed):
    assert list(submitted({"object1-noise": typed}, ["a", "b"])) == ["object1-noise"]


def test_the_api_refuses_bad_settings_and_studies_without_subjects(owner):
    assert owner.start(noise=-1)["detail"][0]["loc"][-1] == "noise"
    assert "no readable subjects" in owner.start()["detail"]
    assert not Run.objects.exists()


def test_a_rerun_starts_from_its_runs_settings_and_the_query(checked):
    run = checked.start(noise=0.25)["id"]
    page = checked.page(f"new/atlas/?like={run}&steps=7")
    assert 'name="noise" value="0.25"' in page
    assert 'name="steps" value="7"' in page
    assert '<details class="card" open>' in page
