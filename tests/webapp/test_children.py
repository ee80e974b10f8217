"""The analyses of an atlas, and the other analyses of a cohort."""

import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from django.utils.html import escape
from PIL import Image

from compute.analyses.catalogue import open_result
from tests.webapp.cohorts import NAME, landmark_files
from tests.webapp.visiting import open_tab
from webapp.runs.catalogue import of_a_study
from webapp.runs.forms import CONCERNS
from webapp.runs.models import Run
from webapp.storage import local_folder, names_under
from webapp.studies.models import Study, StudyFile


def result(run):
    return open_result(Run.objects.get(pk=run["id"]).folder)


def children(owner, atlas):
    return [each["id"] for each in owner.api("get", f"/runs/{atlas}/children").json()]


def test_another_column_is_another_answer_and_the_atlas_is_not_refitted(owner, atlas, work):
    by_group, by_ward = (owner.ask(atlas, "classify", by=by) for by in ("group", "ward"))
    work()
    assert (result(by_group).groups, result(by_ward).groups[0]) == (["mutant", "wild"], "Ward-Q0")
    assert owner.ask(atlas, "classify")["id"] == by_group["id"] == children(owner, atlas)[0]
    assert Run.objects.filter(analysis="atlas").count() == 1


def test_an_edit_hides_the_old_answer_and_leaves_it_unchanged(owner, atlas, work):
    old, other = owner.ask(atlas, "classify"), owner.ask(atlas, "regress", on="age")
    owner.change(f"{NAME}0", values={"group": "mutant"})
    assert old["id"] not in children(owner, atlas)
    assert other["id"] in children(owner, atlas)
    new = owner.ask(atlas, "classify")
    work()
    assert [list(result(run).labels).count(0) for run in (old, new)] == [4, 5]


def test_an_edit_of_who_is_who_hides_the_answers_that_took_it_from_the_table(owner, atlas):
    asked = [owner.ask(atlas, "classify", **given)["id"] for given in ({}, {"related": "ward"})]
    owner.api("post", f"/studies/{owner.study}/columns", {"name": "Animal"})
    for number in range(3):
        owner.change(f"{NAME}{number}", values={"Animal": str(number)})
    assert set(asked) <= set(children(owner, atlas))  # Nobody is related yet.
    owner.change(f"{NAME}3", values={"Animal": "0"})
    assert [each in children(owner, atlas) for each in asked] == [False, True]


def test_a_question_with_no_answer_fails_plainly_and_can_be_asked_again(owner, atlas, work):
    failed = owner.ask(atlas, "classify", by="colour")
    work()
    assert "colour" in owner.api("get", f"/runs/{failed['id']}").json()["error"]
    assert owner.ask(atlas, "classify", by="colour")["state"] == "queued"
    assert "cannot start from Atlas 1" in owner.ask(atlas, "matching")["detail"]


def test_new_specimens_are_placed_without_joining_the_cohort(owner, atlas, work):
    assert 'value="group" selected' in owner.client.get(f"/runs/{atlas}/new/place/").text
    upload = owner.send(landmark_files(["new1", "new2"], seed=1))
    sent = owner.client.post(f"/runs/{atlas}/new/place/", {"by": "group", "upload": upload})
    assert owner.client.get(sent.url).url == f"/runs/{atlas}/#placed"
    owner.client.post(f"/studies/{owner.study}/files/read/")
    work()
    placed = open_result(Run.objects.get(analysis="place").folder)
    assert (placed.names, placed.groups) == (["new1", "new2"], ["mutant", "wild"])
    assert len(owner.subjects()) == 8


def test_new_specimens_are_placed_again_once_their_groups_are_edited(owner, atlas, work):
    upload = owner.send(landmark_files(["new"], seed=1))
    old = owner.ask(atlas, f"place?upload={upload}", by="group")
    work()
    for number in range(4):
        owner.change(f"{NAME}{number}", values={"group": "control"})
    assert old["id"] not in children(owner, atlas)
    for _ in range(2):
        assert "place-answer" in open_tab(owner.client, f"/r/{atlas}/", "placed")
    work()
    new = Run.objects.exclude(pk=old["id"]).get(analysis="place")
    assert open_result(new.folder).groups == ["control", "mutant"]
    owner.api("delete", f"/runs/{new.pk}")
    assert not Run.objects.filter(analysis="place")


def labelled(size):
    values, file = np.zeros((24, 24), "u1"), BytesIO()
    values[6:18, 4:10], values[6:18, 10 : 10 + size] = 1, 2
    Image.fromarray(values).save(file, "png")
    return file.getvalue()


def test_new_specimens_are_read_as_the_atlas_s_images_were(owner, work):
    upload = owner.send({f"s{size}.png": labelled(size) for size in range(5, 9)})
    owner.api("post", f"/uploads/{upload}/finish?labels=false")
    work()
    atlas = owner.start(max_iterations=2)["id"]
    work()
    Study.objects.update(labels=None)
    placed = owner.ask(atlas, f"place?upload={owner.send({'new.png': labelled(7)})}")
    work()
    assert Run.objects.values_list("state", "error").get(pk=placed["id"]) == ("done", "")


def test_a_deleted_atlas_takes_its_children_and_their_uploads_along(owner, atlas, work):
    upload = owner.send(landmark_files(["new"], seed=1))
    owner.ask(atlas, f"place?upload={upload}")
    work()
    keys = [run.key for run in Run.objects.exclude(analysis__in=["read", "check"])]
    owner.api("delete", f"/runs/{atlas}")
    assert sorted(Run.objects.values_list("analysis", flat=True)) == ["check", "read"]
    assert [local_folder(key).exists() for key in keys] == [False] * 3
    assert len(list(names_under(f"{owner.study}/uploads"))) == StudyFile.objects.count() == 9


@pytest.mark.parametrize("analysis", of_a_study(), ids=lambda each: each.name)
def test_every_analysis_of_a_study_has_a_form_that_starts_it(checked, analysis):
    assert (f"new/{analysis.name}/" in checked.page()) == (analysis.source == "cohort")
    page = checked.page(f"new/{analysis.name}/")
    wanted = set(analysis.settings.model_fields) - {"objects", *CONCERNS}
    assert all(f'name="{key}"' in page for key in wanted)
    typed = {"source": "a", "target": "b"}
    started = checked.client.post(f"/studies/{checked.study}/new/{analysis.name}/", typed)
    assert escape(f"{analysis.title} 1") in checked.client.get(started.url).text


def test_growth_offers_subjects_or_the_values_of_the_chosen_column(checked, work):
    form = f"/studies/{checked.study}/new/growth/"
    assert '<option value="a">' in checked.client.get(form).text
    assert "Say where growth starts" in checked.client.post(form, {"seed": 3}).text
    typed = {"by": "group", "source": "wild", "target": "mutant", "samples": 80, "bootstrap": 0}
    assert (
        '<option value="mutant"><option value="wild">'
        in checked.client.post(f"{form}plan/", typed).text
    )
    run = checked.client.post(form, typed).url
    work()
    growth = Run.objects.get(analysis="growth")
    assert open_result(growth.folder).summary["design"] == "groups"
    assert "Effective samples" in (page := checked.client.get(run).text)
    assert 'notice warning">The chains have not mixed' in page
    matching = checked.ask(growth.pk, "matching", sites=[[0, 0, 0]])
    work()
    assert result(matching).sites.tolist() == [[0, 0, 0]]


def test_growth_is_not_offered_for_surfaces(owner, work):
    corners, faces = "v 0 0 0\nv 3 0 0\nv 0 2 0\nv 0 0 1", "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4"
    owner.upload({"s1.obj": f"{corners}\n{faces}\n".encode()})
    work()
    assert "new/register/" in (page := owner.page())
    assert "new/growth/" not in page


def test_a_project_runs_and_its_output_alone_imports_with_groups(owner, work, shared, tmp_path):
    project = shared / "data/formats/deformetrica/skulls_atlas"
    archive = Path(shutil.make_archive(tmp_path / "project", "zip", project))
    owner.upload({archive.name: archive.read_bytes()})
    work()
    assert "hold a Deformetrica project" in owner.page()
    assert "new/adopt/" not in owner.page()
    run = owner.start("deformetrica")
    work()
    assert result(run).analysis == "atlas"
    followed = Run.objects.filter(parent=run["id"]).values_list("analysis", "state")
    assert sorted(followed) == [("modes", "done"), ("texture", "done")]

    names, written = list(owner.subjects()), result(run).folder.glob("DeterministicAtlas*")
    rows = ["subject,era", *(f"{name},{'ab'[n % 2]}" for n, name in enumerate(names))]
    owner.study = owner.api("post", "/studies", {"name": "Old atlas"}).json()["id"]
    owner.upload({f"output/{path.name}": path.read_bytes() for path in written})
    owner.upload({"eras.csv": "\n".join(rows).encode()})
    work()
    assert list(owner.subjects()) == names
    assert "new/adopt/" in owner.page()
    assert "reconstructions" in owner.start()["detail"]
    run = owner.start("adopt")
    work()
    compared = owner.ask(run["id"], "compare", by="era")
    work()
    assert result(compared).groups == ["a", "b"]
