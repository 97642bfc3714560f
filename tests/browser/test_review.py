"""The Review page, in Chromium against the real server."""

import csv
import io
from dataclasses import replace

from playwright.sync_api import expect
from sqlalchemy import select

from malaria_core.cli.bench.browser import sign_in
from malaria_core.files import PictureFile
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.store.tables import Decision
from tests.browser.actions import (
    MARKUP,
    download,
    open_other,
    press,
    second_tab,
    see,
    verdict_key,
    visit,
)
from tests.browser.conftest import PASSWORD
from tests.support import (
    FIRST,
    SECOND,
    add,
    cell,
    entry,
    field_of,
    give,
    scattered,
    specimen_with,
    tally,
    waiting,
)

# Each key has its own moment, however late a busy machine delivers it.
PRESS_AT = """async (presses) => {
  const start = performance.now();
  for (const [key, at] of presses) {
    await new Promise((resolve) => setTimeout(resolve, start + at - performance.now()));
    const event = new KeyboardEvent("keydown", { key, bubbles: true });
    Object.defineProperty(event, "timeStamp", { value: start + at });
    document.body.dispatchEvent(event);
  }
}"""
# Nothing reaches the server any more, and the test says when a long wait is over.
CUT_OFF = """() => {
  WebSocket.prototype.send = () => {};
  const usual = setTimeout;
  window.setTimeout = (act, ms) => (ms > 10000 ? void (window.endLongWait = act) : usual(act, ms));
}"""


def logged(store, specimen_id):
    own = select(Decision).where(Decision.specimen_id == specimen_id).order_by(Decision.id)
    with store.read() as session:
        return session.scalars(own).all()


def wait_for_gallery(page):
    expect(page.get_by_role("button", name="Confirm th")).to_be_enabled()


def test_a_first_parasite_is_shown_with_its_evidence_and_logged(page_of, store, film, model):
    specimen_id = registration.register(store, FIRST.name, "EVIDENCE")
    add_fields(store, FIRST.name, specimen_id, [PictureFile("field.jpg", film.jpeg())])
    page = page_of(FIRST, f"/analyse?specimen={specimen_id}")
    press(page, "Review ")
    see(page, "The model calls it a parasite")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Trophozoite")
    page.get_by_text("Show where the model looked").click()
    expect(page.get_by_alt_text("Grad-CAM")).to_be_visible(timeout=180_000)
    page.keyboard.press("v")  # the switch still has the focus
    see(page, "Gallery")
    verdict_key(page, "g")
    expect(page.get_by_alt_text("Grad-CAM")).to_have_count(0)
    page.keyboard.press("n")
    page.keyboard.type(f"={MARKUP}")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Trophozoite 2").dblclick(delay=150)
    see(page, "1 confirmed")
    assert [(one.user, one.verdict, one.note, one.model) for one in logged(store, specimen_id)] == [
        ("first", "trophozoite", f"={MARKUP}", model.card.identity)
    ]
    visit(page, "/log")
    expect(page.get_by_role("cell", name="trophozoite").first).to_be_attached()
    latest = next(
        csv.DictReader(io.StringIO(download(page, "Download CSV").path().read_text("utf-8-sig")))
    )
    assert (latest["verdict"], latest["note"]) == ("trophozoite", f"'={MARKUP}")


def test_100_flagged_cells_take_at_most_40_actions(page_of, store):
    specimen_id = specimen_with(
        store, uninfected=400, ring=54, trophozoite=18, gametocyte=4, unsure=24
    )
    rows = waiting(store, specimen_id)
    truth = {row.id: "platelet" if place % 10 == 5 else row.label for place, row in enumerate(rows)}
    page = page_of(FIRST, f"/review?specimen={specimen_id}")
    actions = 1
    see(page, "confirmed alone")
    verdict_key(page, "1")
    see(page, "99 to decide")
    while left := waiting(store, specimen_id):
        expect(page.locator(f'figure[data-cell="{left[0].id}"]')).to_be_visible()
        wait_for_gallery(page)
        shown = page.locator("figure").evaluate_all("all => all.map((one) => +one.dataset.cell)")
        for cell_id in shown:
            if truth[cell_id] == "platelet":
                page.locator(f'figure[data-cell="{cell_id}"]').click()
                page.keyboard.press("p")
                actions += 2
        if len(left) == 99:  # corrections outlive a refresh
            page.reload()
            expect(page.locator("figure.changed")).to_have_count(2)
        wait_for_gallery(page)
        page.keyboard.press("Enter")
        actions += 1
        expect(page.locator(f'figure[data-cell="{left[0].id}"]')).to_have_count(0)
    assert actions <= 40
    assert {row.cell_id: row.verdict for row in logged(store, specimen_id)} == truth
    see(page, "The review is complete")
    see(page, "Undo the page of 24")
    page.keyboard.press("z")
    see(page, "24 to decide")


def test_one_press_decides_one_cell_and_a_note_stays_with_its_cell(page_of, store):
    specimen_id, other = (specimen_with(store, uninfected=20, unsure=6) for _ in range(2))
    cells = [row.id for row in waiting(store, specimen_id)]
    page = page_of(FIRST, f"/review?specimen={specimen_id}&view=single")
    for decided, presses in enumerate(([("u", 0), ("u", 80), ("u", 200)], [("u", 0), ("p", 200)])):
        see(page, f"Cell {cells[decided]}.")
        expect(page.get_by_role("button", name="Unsure S")).to_be_enabled()
        page.evaluate(PRESS_AT, presses)
        see(page, f"Undo uninfected on cell {cells[decided]}")
    see(page, "too soon and was not taken")
    assert [one.cell_id for one in logged(store, specimen_id)] == cells[:2]

    page.get_by_label("Note").fill("meant for the third")
    page.keyboard.press("Enter")
    page.evaluate(PRESS_AT, [("z", 0), ("z", 200)])
    see(page, f"Cell {cells[1]}.")
    verdict_key(page, "p")
    see(page, f"Undo platelet on cell {cells[1]}")
    assert [(one.verdict, one.note) for one in logged(store, specimen_id)[2:]] == [
        (None, ""),
        ("platelet", ""),
    ]

    page.get_by_label("Note").fill("meant for this specimen")
    open_other(page, entry(store, other).specimen.accession)
    see(page, "6 to decide")
    wait_for_gallery(page)
    page.keyboard.press("v")
    see(page, "the model is unsure")
    verdict_key(page, "w")
    see(page, "5 to decide")
    assert [(one.verdict, one.note) for one in logged(store, other)] == [("leukocyte", "")]


def test_a_stale_tab_neither_replaces_a_verdict_nor_undoes_another(page_of, store):
    specimen_id = specimen_with(store, uninfected=20, unsure=4)
    path = f"/review?specimen={specimen_id}&view=single"
    page = page_of(FIRST, path)
    give(store, waiting(store, specimen_id)[0], "platelet", SECOND)
    press(page, "Ring")
    see(page, "second has just marked cell")
    verdict_key(page, "u")
    see(page, "Undo uninfected")
    tab = second_tab(page, path)
    verdict_key(tab, "w")
    see(tab, "Undo white cell")
    press(page, "Undo uninfected")
    see(page, "no longer your last verdict")
    verdicts = [one.verdict for one in logged(store, specimen_id)]
    assert verdicts == ["platelet", "uninfected", "leukocyte"]


def test_a_verdict_that_gets_no_answer_is_not_passed_over(page_of, store):
    specimen_id = specimen_with(store, uninfected=20, unsure=3)
    first, second, _ = (row.id for row in waiting(store, specimen_id))
    page = page_of(FIRST, f"/review?specimen={specimen_id}&view=single")
    expect(page.get_by_role("button", name="Unsure S")).to_be_enabled()
    page.evaluate(CUT_OFF)
    page.keyboard.press("u")
    expect(page.get_by_text(f"Cell {second}.")).to_be_visible()
    expect(page.get_by_role("button", name="Unsure S")).to_be_disabled()
    page.evaluate("endLongWait()")
    expect(page.get_by_text("The server has not answered")).to_be_visible()
    expect(page.get_by_text(f"Cell {first}.")).to_be_visible()
    assert logged(store, specimen_id) == []


def test_enter_confirms_only_the_gallery_and_only_ones_own_corrections(page_of, store, address):
    specimen_id = specimen_with(store, uninfected=20, unsure=3)
    give(store, waiting(store, specimen_id)[0], "platelet")
    path = f"/review?specimen={specimen_id}"
    page = page_of(FIRST, path)
    wait_for_gallery(page)
    page.get_by_role("button", name="Undo").press("Enter")
    see(page, "3 to decide")
    wait_for_gallery(page)
    page.keyboard.press("1")
    expect(page.locator("figure.changed")).to_have_count(1)
    page.get_by_role("link", name="Result", exact=True).press("Enter")
    page.wait_for_url("**/result*")
    assert tally(store, specimen_id).undecided == 3

    sign_in(page, address, SECOND.name, PASSWORD)
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, path)
    wait_for_gallery(page)
    tile = page.locator("figure").first
    expect(tile).to_have_text("Uninfected parasite chance <1%")
    picture, caption = (tile.locator(part).bounding_box() for part in ("div", "figcaption"))
    assert caption["y"] >= picture["y"] + picture["height"] - 1
    page.keyboard.press("Enter")
    see(page, "The review is complete")
    assert {one.verdict for one in logged(store, specimen_id)[2:]} == {"uninfected"}


def test_a_verdict_on_any_sighting_is_the_cells(page_of, store):
    specimen_id = registration.register(store, FIRST.name, "SIGHTINGS", "P1")
    places = scattered(60, 77)
    cells = [cell(*places[0], "ring"), *(cell(*place) for place in places[1:])]
    add(store, specimen_id, replace(field_of(cells), file="sharp.png"))
    add(store, specimen_id, field_of(cells, sharpness=0.1))
    page = page_of(FIRST, f"/analyse?specimen={specimen_id}")
    page.locator("svg polygon.uncounted").first.click()
    see(page, "counted once, in a picture that shows it better")
    expect(page.locator(".thumbnails")).to_have_text("sharp.png")
    verdict_key(page, "2")
    expect(page.locator("svg polygon.uncounted title").first).to_have_text("Trophozoite")
    assert tally(store, specimen_id).stages == {"trophozoite": 1}
