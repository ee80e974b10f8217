from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compute.analyses.fit_result import FitResult
from webapp.runs.models import Run
from webapp.studies.models import Subject


def test_a_run_keeps_the_table_and_exclusions_that_it_was_queued_with(checked, work):
    checked.change("b", excluded=True, values={})
    checked.change("a", values={"group": "before"})
    run = checked.start(max_iterations=1)
    checked.change("a", values={"group": "after"})
    checked.change("b", excluded=False)
    work()
    cohort = FitResult(Run.objects.get(pk=run["id"]).folder).cohort
    assert cohort.names == ["a", "c", "d"]
    assert cohort.table["group"] == ["before", "mutant", "mutant"]


def test_edits_queue_no_work_and_outlive_another_upload(checked, files, work):
    assert "no column age" in checked.change("a", values={"age": "3"}).text
    checked.api("post", f"/studies/{checked.study}/columns", {"name": "age"})
    checked.change("a", values={"age": "3", "group": "other"})
    assert not Run.objects.filter(state="queued").exists()
    checked.upload(files)
    work()
    assert checked.subjects()["a"]["values"] == {"group": "other", "age": "3"}


def test_an_imported_table_adds_columns_and_lists_unmatched_rows(checked):
    table = SimpleUploadedFile("more.csv", "Subject;Group;âge\na;;4\nb;other;5\nzz;x;6\n".encode())
    page = checked.client.post(f"/studies/{checked.study}/table/", {"table": table}, follow=True)
    assert "zz" in page.text
    values = {name: each["values"] for name, each in checked.subjects().items()}
    assert values["a"] == {"group": "wild", "âge": "4"}
    assert values["b"] == {"group": "other", "âge": "5"}


def test_markup_in_names_and_values_stays_text(owner, files, work):
    table = files["subjects.csv"].replace(b"\na,", b"\n<b>x</b>,").replace(b"wild", b"<i>y")
    owner.upload(files | {"subjects.csv": table.replace(b"group", b"<u>z")})
    work()
    page = owner.page()
    assert "&lt;b&gt;x" in page
    assert not [tag for tag in ("<b>", "<i>", "<u>") if tag in page]


def test_a_study_makes_no_more_queries_for_two_thousand_subjects(checked):
    def queries():
        with CaptureQueriesContext(connection) as made:
            checked.page(), checked.page("new/growth/"), checked.get("subjects")
        return len(made)

    few = queries()
    Subject.objects.bulk_create(
        Subject(study_id=checked.study, name=f"s{n}", position=n) for n in range(4, 2000)
    )
    assert queries() == few
    assert "1951–2000 of 2000" in checked.page("?subjects=40")
    assert "Include s1234" in checked.page("?find=S1234")


def test_a_corrected_table_overrules_only_the_edits_whose_cells_it_changes(checked, files, work):
    for name in "ab":
        checked.change(name, values={"group": "typed"})
    checked.upload({"subjects.csv": files["subjects.csv"].replace(b"a.vtk,wild", b"a.vtk,new")})
    work()
    assert [checked.subjects()[name]["values"]["group"] for name in "ab"] == ["new", "typed"]


def test_a_damaged_file_costs_its_subject_no_values(checked, files, work):
    checked.change("b", values={"group": "typed"})
    for replaced in ({"a.vtk": b"", "b.vtk": b""}, files):
        checked.upload(replaced)
        work()
        assert [checked.subjects()[name]["values"]["group"] for name in "ab"] == ["wild", "typed"]


def test_text_that_no_page_could_show_is_refused(checked):
    assert checked.change("a", values={"group": "\ud800"}).status_code == 400
    assert checked.announce({"\ud800.vtk": 1}).status_code == 400
    assert checked.change("a", values={"group": "🦴"}).json()["values"] == {"group": "🦴"}
