import io
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compute.errors import InputError
from webapp.housekeeping import tidy
from webapp.storage import local_folder, names_under
from webapp.studies.models import StudyFile
from webapp.studies.reading import merged
from webapp.studies.uploads import safe_path


def inside(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


PACKINGS = {
    "files": lambda files: files,
    "folder": lambda files: inside("my cohort", files),
    "zip": lambda files: {"Cohort.ZIP": zipped(files)},
    "zipped folder": lambda files: {"cohort.zip": zipped(inside("jaws", files))},
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_damaged_file_is_named_and_a_loose_one_replaces_it(owner, files, work, packing):
    owner.upload(PACKINGS[packing](files | {"b.vtk": files["b.vtk"][:120], "c.vtk": b""}))
    work()
    errors = [each["fault"] for each in owner.get("findings") if each["severity"] == "error"]
    assert [fault.split()[0] for fault in errors] == ["b.vtk", "c.vtk"]
    assert "2 faults" in owner.page()
    owner.upload({name: files[name] for name in ("b.vtk", "c.vtk")})
    work()
    groups = {name: each["values"]["group"] for name, each in owner.subjects().items()}
    assert groups == {"a": "wild", "b": "wild", "c": "mutant", "d": "mutant"}
    assert "error" not in [each["severity"] for each in owner.get("findings")]


def test_folders_dropped_one_after_the_other_are_groups(owner, files, work):
    owner.upload({"wild/a.vtk": files["a.vtk"], "wild/b.vtk": files["b.vtk"]})
    owner.upload({"mutant.zip": zipped({name: files[name] for name in ("c.vtk", "d.vtk")})})
    work()
    groups = {name: each["values"]["group"] for name, each in owner.subjects().items()}
    assert groups == {"a": "wild", "b": "wild", "c": "mutant", "d": "mutant"}


def test_a_broken_zip_is_named_and_can_be_removed(checked, work):
    checked.upload({"more.zip": b"PK cut short"})
    work()
    assert "more.zip is damaged" in checked.page()
    broken = StudyFile.objects.get(path="more.zip")
    checked.client.post(f"/studies/{checked.study}/files/remove/", {"file": broken.pk})
    work()
    assert "4 subjects" in checked.page()
    assert not Path(broken.content.path).exists()


def test_limits_refuse_before_a_byte_is_sent_and_after_unpacking(owner, files, work, monkeypatch):
    monkeypatch.setenv("ANATLAS_MAX_UPLOAD_BYTES", "100000")
    assert "ANATLAS_MAX_UPLOAD_BYTES" in owner.announce({"huge.ply": 100_001}).json()["detail"]
    monkeypatch.setenv("ANATLAS_MAX_SUBJECTS", "3")
    owner.upload(files)
    work()
    assert "limit of 3 subjects" in owner.get("standing")["reading"]["error"]


def test_an_incomplete_upload_adds_nothing(owner):
    upload = owner.announce({"a.vtk": 5}).json()
    short = owner.client.put(f"/api/uploads/{upload['id']}/files/{upload['files'][0]['id']}", b"ab")
    assert "not the 5 announced" in short.json()["detail"]
    assert "a.vtk has not arrived" in owner.api("post", f"/uploads/{upload['id']}/finish").text
    assert owner.get("standing") == {"reading": None, "check": None}


def test_uploaded_bytes_stay_as_they_are_until_the_study_is_deleted(checked, files):
    assert {
        each.path: Path(each.content.path).read_bytes() for each in StudyFile.objects.all()
    } == files
    delete = f"/studies/{checked.study}/delete/"
    checked.client.post(delete, {"confirmation": "something else"})
    assert local_folder(checked.study).exists()
    checked.client.post(delete, {"confirmation": "Study of owner"})
    assert not local_folder(checked.study).exists()


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "C:", "a", "é", "\0"])).map("".join))
def test_an_accepted_path_stays_inside_its_folder(path):
    with suppress(InputError):
        assert Path("/upload", safe_path(path)).resolve().is_relative_to("/upload")


def test_a_loose_file_with_two_namesakes_replaces_neither():
    earlier = {PurePosixPath(f"top/{group}/01.ply"): Path(group) for group in "ab"}
    later = merged(earlier, {PurePosixPath("01.ply"): Path("new")})
    assert later == earlier | {PurePosixPath("top/01.ply"): Path("new")}


def test_files_that_could_not_be_deleted_are_deleted_later(checked, monkeypatch):
    with monkeypatch.context() as outage:
        outage.setattr("webapp.studies.discarding.delete_folder", lambda key: None)
        checked.api("delete", f"/studies/{checked.study}?name=Study of owner")
    assert local_folder(checked.study).exists()
    tidy()
    assert not local_folder(checked.study).exists()


def test_a_removed_file_is_deleted_after_an_outage(checked, monkeypatch):
    file = StudyFile.objects.first()
    with monkeypatch.context() as outage:
        outage.setattr("django.core.files.storage.FileSystemStorage.delete", refuse)
        checked.client.post(f"/studies/{checked.study}/files/remove/", {"file": file.pk})
    assert Path(file.content.path).exists()
    tidy()
    assert not Path(file.content.path).exists()


def refuse(*_):
    raise OSError(28, "No space left on device")


def test_a_file_that_cannot_be_stored_whole_leaves_no_part(owner, monkeypatch):
    upload = owner.announce({"a.vtk": 2}).json()
    monkeypatch.setattr("os.fsync", refuse)
    sent = owner.client.put(f"/api/uploads/{upload['id']}/files/{upload['files'][0]['id']}", b"ab")
    assert "No space left" in sent.text
    assert not list(names_under(owner.study))


def test_a_damaged_zip_is_replaced_by_sending_it_again(owner, files, work):
    for content in (zipped(files)[:200], zipped(files)):
        owner.upload({"cohort.zip": content})
    work()
    assert len(owner.subjects()) == 4


@pytest.mark.parametrize("packing", ["folder", "zip"])
def test_replaced_files_do_not_count_toward_the_limit(owner, files, work, monkeypatch, packing):
    monkeypatch.setenv("ANATLAS_MAX_UPLOAD_BYTES", str(2 * sum(map(len, files.values()))))
    for _ in range(3):
        owner.upload(PACKINGS[packing](files))
    work()
    assert len(owner.subjects()) == 4
    assert all(Path(each.content.path).exists() for each in StudyFile.objects.all())
    for folder in "xy":
        owner.upload(inside(folder, files))
    work()
    assert "over the limit" in owner.get("standing")["reading"]["error"]


def test_the_copies_of_a_worker_that_never_returns_are_deleted(settings):
    copies = [settings.DATA.part("anatlas-scratch") / name / "a.vtk" for name in ("gone", "busy")]
    for copy in copies:
        copy.parent.mkdir()
        copy.touch()
    with settings.DATA._lock("busy"):
        tidy()
    assert [copy.exists() for copy in copies] == [False, True]


def test_volumes_are_read_as_they_look_until_an_editor_says_otherwise(owner, files):
    assert owner.upload(files)["settings"] == {"labels": None}
    for typed, labels in [({"labels": "no"}, False), ({}, False), ({"labels": ""}, None)]:
        owner.client.post(f"/studies/{owner.study}/files/read/", typed)
        assert owner.get("standing")["reading"]["settings"] == {"labels": labels}
