"""The Analyse page, in Chromium against the real server."""

import re

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import (
    cell_rows_of,
    cells_of,
    fields_of,
    rejections_of,
)
from malaria_core.learning.simulation.sweep import Hand, save_video, sweep
from tests.browser.actions import (
    go,
    open_other,
    press,
    second_tab,
    see,
    specimen_in,
    upload,
    verdict_key,
    visit,
)
from tests.support import (
    BOSS,
    FIRST,
    add,
    cell,
    correct,
    entry,
    eventually,
    field_of,
    scattered,
    specimen_with,
    tally,
)

DROP = """(box, names) => {
  const dataTransfer = new DataTransfer();
  for (const name of names) dataTransfer.items.add(new File([name], name));
  box.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def two(store, request):
    """Two empty specimens, of two patients. Their accession numbers end in -A and -B."""
    names = [f"{request.node.name[5:25]}-{letter}" for letter in "AB"]
    return [registration.register(store, FIRST.name, name, f"of {name}") for name in names]


def accession(store, specimen_id):
    return entry(store, specimen_id).specimen.accession


def stored_fields(store, specimen_id):
    with store.read() as session:
        return fields_of(session, specimen_id)


def refused(store, specimen_id):
    with store.read() as session:
        return {one.file: one.reason for one in rejections_of(session, specimen_id)}


def hold_uploads(page):
    """A slow network: each file waits until `let_through`."""
    held = []
    page.route("**/uploads/file?*", lambda route: held.append(route))

    def let_through():
        eventually(lambda: page.evaluate("true") and held)
        held.pop().continue_()

    return let_through


def test_an_upload_stays_with_its_specimen_through_other_pages(page_of, store, film, two):
    mine, other = two
    page = page_of(FIRST, f"/analyse?specimen={mine}")
    let_through = hold_uploads(page)
    upload(page, ("1.jpg", film.jpeg()), ("2 <b>*y*.jpg", b"no picture"), ("3.jpg", film.jpeg()))
    open_other(page, accession(store, other))
    let_through()
    go(page, "Review")
    see(page, f"{accession(store, mine)}: uploading 2 of 3")
    let_through()
    see(page, "uploading 3 of 3")
    correct(store, mine, patient="someone else")
    let_through()
    see(page, re.compile("Did not arrive: 3.jpg.*this specimen has changed"))
    assert specimen_in(page) == other

    tab = second_tab(page, f"/analyse?specimen={mine}")
    see(tab, "2 <b>*y*.jpg was not analysed")
    assert [field.file for field in stored_fields(store, mine)] == ["1.jpg"]
    assert (stored_fields(store, other), refused(store, other)) == ([], {})
    expect(tab.locator("svg polygon")).to_have_count(stored_fields(store, mine)[0].cells_found)
    tab.get_by_text("Details of this field").click()
    tab.get_by_text("Show each processing step").click()
    see(tab, "Learned markers")


def test_closing_the_tab_warns_and_every_missing_file_is_named(page_of, store, two):
    page = page_of(FIRST, f"/analyse?specimen={two[0]}")
    names = [f"bad {number}.jpg" for number in range(12)]
    page.locator(".drop").evaluate(DROP, names)
    see(page, re.compile("12 were not analysed.*bad 0.jpg.*bad 11.jpg"))
    press(page, "Dismiss")
    expect(page.get_by_text("were not analysed")).to_have_count(0)
    see(page, "Pictures that were refused, and are not in the count: 12")
    hold_uploads(page)
    page.locator(".banner").click()  # a browser warns only someone who has used the page
    upload(page, ("late.jpg", b"never sent"))
    see(page, "uploading 1 of 1")
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    see(page, "late.jpg was not analysed. Its upload was stopped")
    assert warnings == ["beforeunload"]


def test_the_upload_address_refuses_what_the_page_would_not_send(page_of, store, two):
    page = page_of(FIRST, "/account")

    def post(user=FIRST.name, specimen=two[0], **options):
        address = f"/uploads/file?user={user}&specimen={specimen}&revision=0&path=a.jpg"
        return page.request.post(address, data=b"x", **options)

    assert "Someone else has signed in" in post(user=BOSS.name).text()
    assert "no such specimen" in post(specimen=10**6).text()
    assert post(specimen="1e99").status == 400
    assert post(headers={"Origin": "null"}).status == 403
    page.context.clear_cookies()
    assert post().status == 401
    assert (entry(store, two[0]).specimen.waiting, refused(store, two[0])) == (0, {})


def test_a_folder_of_two_slides_needs_a_word_and_starts_one_specimen(
    page_of, store, film, tmp_path
):
    for slide in ("study/left", "study/right"):
        (tmp_path / slide).mkdir(parents=True)
        (tmp_path / slide / "field.jpg").write_bytes(film.jpeg())
    (tmp_path / "study/left/Thumbs.db").write_bytes(b"junk")
    page = page_of(FIRST, "/analyse")
    page.get_by_role("radio", name="Folder", exact=True).click()
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "study")
    see(page, "2 subfolders (left, right), so they may be of several patients")
    assert "specimen" not in page.url
    press(page, "They are all of this one specimen")
    see(page, "Skipped: study/left/Thumbs.db")
    expect(page.locator(".banner")).to_contain_text("Unlabelled")
    eventually(lambda: len(stored_fields(store, specimen_in(page))) == 2)
    assert refused(store, specimen_in(page)) == {}


def test_the_camera_and_the_watched_folder_feed_the_specimen_shown(page_of, store, two, tmp_path):
    first, second = two
    change_settings(store, BOSS, "test", watched_folder=str(tmp_path))
    page = page_of(FIRST, f"/analyse?specimen={first}")
    page.get_by_text("Watched folder").click()
    see(page, f"join specimen {accession(store, first)}")
    (tmp_path / "first.jpg").write_bytes(b"saved just before the move")
    open_other(page, accession(store, second))
    see(page, f"join specimen {accession(store, second)}")
    (tmp_path / "second.jpg").write_bytes(b"saved after it")
    see(page, "second.jpg was not analysed")
    page.get_by_role("radio", name="Camera").click()
    eventually(lambda: page.locator("video").evaluate("video => video.currentTime > 0"))
    press(page, "Take Photo")
    see(page, re.compile("camera .* was not analysed"))  # Chromium's test pattern is no film
    assert list(refused(store, first)) == ["first.jpg"]
    assert len(refused(store, second)) == 2


def test_a_video_and_a_scan_can_be_dropped_on_the_page(page_of, store, film, two, tmp_path):
    filmed, scanned = two
    frames = list(sweep(film.pixels, [(0, 0), (480, 0), (480, 360)], (480, 360), Hand(10)))
    video = save_video(tmp_path / "a.mp4", frames, 10)
    dark = save_video(tmp_path / "dark.mp4", (frame // 12 for frame in frames), 10)
    page = page_of(FIRST, f"/analyse?specimen={filmed}")
    upload(page, ("a.mp4", video.read_bytes()), ("dark.mp4", dark.read_bytes()))
    see(page, "dark.mp4 was not analysed. No part of it could be used. The picture is too dark")
    assert [field.file[:7] for field in stored_fields(store, filmed)] == ["a.mp4 ("] * 3

    scan = np.zeros((720, 12_000, 3), np.uint8)
    scan[:, :960] = scan[::-1, -960:] = film.pixels
    tifffile.imwrite(tmp_path / "scan.tif", scan, tile=(256, 256), compression="zlib")
    open_other(page, accession(store, scanned))
    upload(page, ("scan.tif", (tmp_path / "scan.tif").read_bytes()))
    expect(page.locator(".overview button")).to_have_count(2)
    page.locator(".overview button").last.click()
    see(page, "Field 2 of 2")
    page.locator(".overview button").first.click()
    see(page, "Field 1 of 2")
    assert len(stored_fields(store, filmed)) == 3


def test_the_field_shown_is_the_one_that_is_clicked_and_excluded(page_of, store):
    specimen_id = specimen_with(store, uninfected=60)
    page = page_of(FIRST, f"/analyse?specimen={specimen_id}")
    (shown,) = stored_fields(store, specimen_id)
    picture = page.locator(f'svg image[href="/field/{shown.id}"]')
    expect(picture).to_be_attached()
    add(store, specimen_id, field_of([cell(*place) for place in scattered(40, 999)]))
    empty = add(store, specimen_id, field_of([]))
    see(page, "100 of 5,000 red cells")

    page.locator("svg polygon").nth(7).click()
    see(page, "picked out by a person")
    verdict_key(page, "3")
    see(page, "Details of this field")
    expect(picture).to_be_attached()
    with store.read() as session:
        target = cells_of(session, shown)[7]
        added = [(row.x, row.y, row.verdict) for row in cell_rows_of(session, shown)]
    assert added == [(target.x, target.y, "schizont")]

    page.locator("svg polygon").nth(8).click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    page.keyboard.press("z")
    press(page, "Cancel")
    expect(picture).to_be_attached()
    assert tally(store, specimen_id).stages == {"schizont": 1}

    press(page, "Exclude")
    page.get_by_label("Reason").fill("smeared")
    press(page, "Exclude this field")
    see(page, "This field is excluded from the count")
    expect(picture).to_be_attached()
    expect(page.get_by_label("Reason")).to_have_count(0)
    press(page, "Include")
    expect(page.get_by_label("Reason")).to_have_value("")
    assert [field.excluded for field in stored_fields(store, specimen_id)] == [True, False, False]

    visit(page, f"/analyse?specimen={specimen_id}")
    page.locator(f'svg image[href="/field/{empty}"]').click()
    see(page, "only a parasite counts")
    verdict_key(page, "u")
    see(page, "Details of this field")
    assert tally(store, specimen_id).reference_cells == 40


LATE_POLLS = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    send.call(this, message);
    if (!window.isLeaving) return (window.poll = message.slice());
    window.isLeaving = false;
    for (let ms = 0; ms < 300; ms += 10) setTimeout(() => send.call(this, window.poll), ms);
  };
  addEventListener("click", (event) => (window.isLeaving = Boolean(event.target.closest("a"))), true);
}"""  # noqa: E501


def test_a_poll_that_crosses_a_move_to_another_page_is_dropped(page_of, store):
    page = page_of(FIRST, f"/analyse?specimen={specimen_with(store, uninfected=60)}")
    page.evaluate(LATE_POLLS)
    page.wait_for_function("window.poll")
    go(page, "Result")
    page.wait_for_timeout(500)
    expect(page.locator(".st-key-tab_open")).to_have_text("Result", timeout=5000)
    expect(page.locator(".banner")).to_be_visible()
