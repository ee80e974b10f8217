"""The Images tab: what it sends, saves and withholds, and what Chromium draws of it."""

import base64
import io
import json
import shutil
import threading
import zipfile
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Pillow

from compute.analyses.atlas import build_atlas
from compute.analyses.fit_result import FitResult
from compute.analyses.register import register
from compute.deformation.images import Warp
from compute.preparation.images import MOST_VOXELS
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import save_specimens
from compute.shapes.image import Image
from frontend.access import Disclosure
from frontend.image_views import for_screen
from frontend.slices import field, upright
from tests.frontend.scans import scan_cohort
from tests.images.blobs import pictured

SUBJECT = {"images-shown": "subject", "images-subject": 5}
MODE = {"images-shown": "mode", "images-sigma": -2.2}
SETTINGS = FitSettings(deformation_width=5, align="none", max_iterations=40)


@pytest.fixture(autouse=True, scope="module")
def _atlases(results):
    for name, dimension in {"pictures": 2, "volumes": 3}.items():
        results[name] = build_atlas(scan_cohort(dimension), results.folder / name, SETTINGS)


def unpacked(sent):
    frames = [np.frombuffer(base64.b64decode(f["bdata"]), f["dtype"]) for f in sent["frames"]]
    return sent["low"] + sent["step"] * np.reshape(frames, (-1, *sent["shape"]))


def saved(call, reader, view):
    file = call(reader, "images-file.data", view)
    content = base64.b64decode(file["content"])
    files = {file["filename"]: content}
    if file["filename"].endswith(".zip"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        files = {name: archive.read(name) for name in archive.namelist()}
    return {
        name.removesuffix(".nii"): nibabel.Nifti1Image.from_bytes(each)
        for name, each in files.items()
    }


def test_groups_are_mapped_inside_the_image(host, call):
    percent = host.finished("volumes", "compare", by="group").voxel_maps(0)["scan"].size_percent
    fields = call("volumes", "groups-inside.data")["fields"]
    np.testing.assert_allclose(np.ptp(unpacked(fields["Everywhere"])), np.ptp(percent.values), 1e-3)
    assert not unpacked(fields["Significant"]).any()  # Three subjects a group allow p = 0.1.


def warp_of(atlas):
    return Warp(atlas.deformation, atlas.template["scan"].image)


def tabs(call, reader):
    return [link["props"]["children"] for link in call(reader, "tabs.children")]


@given(st.floats(-1e4, 1e4), st.sampled_from([0, 1e-3, 1, 1e4]), st.sampled_from(["u1", "u2"]))
def test_a_field_keeps_its_values_to_a_step(middle, spread, dtype):
    values = np.random.default_rng(0).normal(middle, spread, (2, 3, 4, 5)).astype(np.float32)
    sent = field(values, dtype)
    np.testing.assert_allclose(unpacked(sent), values, rtol=1e-6, atol=0.51 * sent["step"])


@given(st.permutations(range(3)), st.lists(st.sampled_from([-2, 0.5]), min_size=3, max_size=3))
def test_an_image_stands_upright_with_every_voxel_in_its_place(order, rates):
    placed = np.diag([*rates, 1.0])[[*order, 3]]
    stored = Image(np.arange(24.0).reshape(2, 3, 4), placed)
    shown = upright(stored)
    assert (np.diag(shown.voxel_to_world) > 0).all()
    first, second = (each.positions(np.argwhere(each.values == 7)) for each in (stored, shown))
    np.testing.assert_allclose(first, second)


def test_a_huge_volume_is_sent_with_fewer_voxels():
    huge = Image(np.zeros((200, 200, 100), np.float32), np.diag([1.0, 1, 2, 1]))
    assert MOST_VOXELS / 8 < for_screen(huge).values.size <= 1.5 * MOST_VOXELS


def test_only_fits_of_images_have_the_tab(call):
    assert "Images" in tabs(call, "pictures")
    assert "Images" not in tabs(call, "flat")
    assert call.reply("flat", "images.data").status_code == 404


@pytest.mark.parametrize("name", ["pictures", "volumes"])
def test_a_subject_is_shown_and_saved_as_the_result_holds_it(call, results, name):
    fields, files = call(name, "images.data", SUBJECT)["fields"], saved(call, name, SUBJECT)
    assert set(files) == set(fields) == {"template", "subject", "fit", "difference", "jacobian"}
    for kind in ("subject", "fit", "jacobian"):
        held = nibabel.load(results[name].folder / f"nifti/{kind}_0006.nii.gz")
        np.testing.assert_allclose(files[kind].get_fdata(), held.get_fdata(), atol=1e-4)
        np.testing.assert_allclose(files[kind].affine, held.affine)
    for kind, file in files.items():
        np.testing.assert_allclose(unpacked(fields[kind]).squeeze(), file.get_fdata(), atol=0.005)
    fit, subject, difference = (files[k].get_fdata() for k in ("fit", "subject", "difference"))
    np.testing.assert_allclose(difference, fit - subject, atol=1e-6)


def test_a_mode_is_saved_where_its_slider_stands(call, host):
    modes, warp = host.finished("volumes", "modes"), warp_of(host.results["volumes"])
    for sent, sigmas in [(-2.2, -2.2), (1e9, 0), ("far", 0)]:
        files = saved(call, "volumes", MODE | {"images-sigma": sent})
        expected = warp.image(modes.along(0, sigmas)).values
        np.testing.assert_allclose(files["image"].get_fdata(), expected, atol=1e-6)


def test_a_registration_opens_on_its_subject(call, results):
    pair = scan_cohort(2).select([0, 5])
    results["pair"] = register(pair, results.folder / "pair")
    assert "difference" in call("pair", "images.data")["fields"]


def test_a_default_link_gets_the_template_and_the_first_modes_alone(call, host):
    host.finished("pictures", "modes")
    host.readers["link"] = "pictures", {"ask": None, "disclosure": Disclosure()}
    assert call("link", "images.data", SUBJECT) == call("link", "images.data")
    assert list(call("link", "images.data")["fields"]) == ["template"]
    last = MODE | {"images-mode": 4}
    assert call("pictures", "images.data", last) != call("pictures", "images.data", MODE)
    assert call("link", "images.data", last) == call("pictures", "images.data", MODE)
    assert call.reply("link", "images-file.data").status_code == 403
    sent = {"address": {"tab": "images", "view": SUBJECT}}
    pages = {who: json.dumps(call(who, "page.children", sent)) for who in ("link", "pictures")}
    for withheld in ("secret_", "Subject and fit", "Save as NIfTI"):
        assert withheld in pages["pictures"]
        assert withheld not in pages["link"]


def test_downloads_hold_a_subject_only_with_shapes_and_never_its_name(call, host):
    host.readers["link"] = "pictures", {"ask": None, "disclosure": Disclosure(downloads=True)}
    assert list(saved(call, "link", SUBJECT)) == ["template"]
    host.readers["link"][1]["disclosure"] = Disclosure(shapes=True, downloads=True)
    assert call("link", "images-file.data", SUBJECT)["filename"] == "subject_0006.zip"
    assert "secret_" not in json.dumps(call("link", "page.children"))


def panel(page, title):
    """What it has drawn above its scales, as (row, column, colour)."""
    canvas = page.get_by_role("img", name=title, exact=True)
    page.evaluate("() => new Promise(requestAnimationFrame)")
    data = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    return np.asarray(Pillow.open(io.BytesIO(data)).convert("RGB"), float)[:-40] / 255


def assert_drawn(page, title, values, spacing, tolerance):
    """`values` run across and then up. They are centred, with voxels of the right proportions."""
    greys = panel(page, title)[..., 0]
    side = len(greys) / values.shape[1]
    across = (np.arange(len(values)) + 0.5 - len(values) / 2) * side * spacing[0] / spacing[1]
    up = len(greys) - (np.arange(values.shape[1]) + 0.5) * side
    drawn = greys[up.astype(int), (greys.shape[1] / 2 + across).astype(int)[:, None]]
    np.testing.assert_allclose(drawn, values.clip(0, 1), atol=tolerance)


def open_images(visit, reader, **view):
    page = visit(reader, "#template")
    query = "&".join(f"images-{key}={value}" for key, value in view.items())
    page.evaluate("fragment => { location.hash = fragment }", f"images?{query}")
    return page


@pytest.mark.browser
def test_each_plane_is_drawn_in_proportion_without_asking_the_server(visit, results):
    image = results["volumes"].targets[5]["scan"].image
    page, asked = open_images(visit, "volumes", shown="subject", subject=5), []
    page.get_by_role("img", name="Jacobian").wait_for()
    page.on("request", lambda sent: asked.append(sent.url))
    for axis, plane in [(1, "x–z"), (0, "y–z"), (2, "x–y")]:
        page.get_by_label(plane).check()
        page.get_by_text(f"of {image.values.shape[axis]}").wait_for()
        number = image.values.shape[axis] // 2
        page.get_by_role("slider", name="Slice").fill(str(number + 1))
        values, spacing = image.values.take(number, axis), np.delete(image.spacing, axis)
        assert_drawn(page, "Subject", values, spacing, 0.01)
    assert asked == []
    red, _, blue = panel(page, "Jacobian").transpose(2, 0, 1)
    row, column = np.unravel_index((red - blue).argmax(), red.shape)
    assert column > red.shape[1] / 2  # where the lump swells
    assert red[row, column] > blue[row, column] + 0.3
    page.wait_for_function(f"() => location.hash.includes('images-slice={number + 1}')")

    page.get_by_role("slider", name="Zoom").fill("1")
    for key in ["ArrowLeft", "ArrowDown"] * 6:
        page.get_by_role("img", name="Fit", exact=True).press(key)
    greys, halves = panel(page, "Subject")[..., 0], np.array(values.shape) / 2
    side = len(greys) / halves[1]
    left = (greys.shape[1] - halves[0] * side * spacing[0] / spacing[1]) / 2
    i, j = np.indices(halves.astype(int)) + 0.5
    at = len(greys) - j * side, left + i * side * spacing[0] / spacing[1]
    corner = values[: len(i), : i.shape[1]].clip(0, 1)
    np.testing.assert_allclose(greys[tuple(np.array(at, int))], corner, atol=0.01)


@pytest.mark.browser
@pytest.mark.parametrize(("name", "at"), [("pictures", ...), ("volumes", np.s_[..., 4])])
def test_the_browser_shoots_a_mode_as_the_server_does(visit, host, name, at):
    held = threading.Event()
    host.worker.submit(held.wait, 60)
    page = open_images(visit, name, shown="mode", slice=5)
    page.get_by_text("The modes are being computed").wait_for()
    held.set()
    modes, warp = host.finished(name, "modes"), warp_of(host.results[name])
    page.get_by_role("slider", name="Along the mode").fill("-2.2")
    shot = warp.image(modes.along(0, -2.2))
    assert abs(shot.values - warp.image(modes.mean).values)[at].max() > 0.3
    assert_drawn(page, "Image", shot.values[at], shot.spacing, 0.04)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as NIfTI").click()
    assert saving.value.suggested_filename == "mode_1_minus_2.2sd.zip"
    page.get_by_role("button", name="Play").click()
    page.get_by_text("−2.20 σ").wait_for(state="hidden")


@pytest.mark.browser
def test_a_large_picture_is_drawn_whole_once_its_slider_rests(visit, host, tmp_path):
    small, fine = host.results["pictures"], pictured(2, 0.125)
    folder = shutil.copytree(small.folder, tmp_path / "large")
    save_specimens(folder / "template.npz", [{"scan": replace(small.template["scan"], image=fine)}])
    host.results["large"] = FitResult(folder)
    page = open_images(visit, "large", shown="mode", sigma=2)
    page.get_by_text("+2.00 σ").wait_for()
    drawn = "document.querySelector('.slice-panels canvas').toDataURL()"
    whole = page.evaluate(drawn)
    for position, relation in [("-1", "!="), ("2", "==")]:
        page.get_by_role("slider", name="Along the mode").fill(position)
        page.wait_for_function(f"whole => {drawn} {relation} whole", arg=whole)
