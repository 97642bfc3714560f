"""The bench's pages on a phone and a tablet, by touch."""

import pytest
from playwright.sync_api import expect

from tests.browser.actions import go, see
from tests.support import FIRST, agree_with_model, entry, specimen_with, tally, waiting

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
TABLET = PHONE | {"viewport": {"width": 768, "height": 1024}}
FINGER_PX = 44
LAST_DRAWN = {
    "Analyse": "Details of this field",
    "Counter": "Next field",
    "Review": "The model's chance",
    "Species": "Go to the result",
    "Result": "Void this specimen",
    "Patient": "Accession",
    "Worklist": "Press a specimen",
}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def is_uncovered(locator):
    """Whether a finger on its middle would land on it, with no scrolling."""
    return locator.evaluate("""(one) => {
      const { x, y, width, height } = one.getBoundingClientRect();
      return one.contains(one.getRootNode().elementFromPoint(x + width / 2, y + height / 2));
    }""")


def move_fingers(page, *paths):
    """Each path is a finger's first and last place."""
    session = page.context.new_cdp_session(page)
    for step in range(9):
        points = [
            {"x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8}
            for (x, y), (to_x, to_y) in paths
        ]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize("device", [PHONE, TABLET], ids=["phone", "tablet"])
def test_every_bench_page_fits_the_screen(page_of, store, device):
    specimen_id = specimen_with(store, "P-touch", uninfected=500, ring=30)
    page = page_of(FIRST, f"/result?specimen={specimen_id}", **device)
    for title, content in LAST_DRAWN.items():
        go(page, title)
        expect(page.get_by_text(content).first).to_be_attached()
        main = page.get_by_test_id("stMain")
        assert main.evaluate("main => main.scrollWidth <= main.clientWidth"), title
    row = page.get_by_role("row").filter(has_text=entry(store, specimen_id).specimen.accession)
    for text in ("Provisional", "would raise an alert", "To review"):
        box = row.first.get_by_text(text).bounding_box()
        assert box["x"] + box["width"] <= device["viewport"]["width"]


def test_a_review_is_done_by_taps_alone(page_of, store):
    specimen_id = specimen_with(store, uninfected=500, ring=40)
    page = page_of(FIRST, f"/review?specimen={specimen_id}", **PHONE)
    verdicts = page.locator(".cell .keys button")
    expect(verdicts).to_have_count(12)
    for verdict in verdicts.all():
        assert is_uncovered(verdict) and verdict.bounding_box()["height"] >= FINGER_PX
    plot = page.locator(".js-plotly-plot")
    expect(plot.locator(".bartext")).to_have_count(7)
    frame = plot.bounding_box()
    for label in plot.locator(".bartext, .ytick").all():
        box = label.bounding_box()
        assert frame["x"] - 1 <= box["x"] <= frame["x"] + frame["width"] - box["width"]
    button(page, "Ring").tap()

    tiles = page.locator("figure")
    expect(tiles).to_have_count(24)
    picture, caption = (tiles.first.locator(part).bounding_box() for part in ("div", "figcaption"))
    assert picture["height"] >= 100 and caption["y"] >= picture["y"] + picture["height"] - 1
    confirm = button(page, "Confirm these 24 cells")
    expect(confirm).not_to_be_in_viewport()
    expect(confirm).to_be_enabled()
    tiles.last.tap()
    assert is_uncovered(tiles.last)
    button(page, "Platelet").tap()
    expect(tiles.last).to_have_text("✎ Platelet")
    expect(button(page, "Platelet")).to_be_hidden()
    confirm.tap()
    expect(tiles).to_have_count(15)
    expect(tiles.first).to_be_in_viewport(ratio=1)
    assert tally(store, specimen_id).stages == {"ring": 24}

    agree_with_model(store, specimen_id)
    go(page, "Species")
    page.locator(".board .tile").first.tap()
    button(page, "Schizont").tap()
    see(page, "Schizont: 1")


def test_a_pinch_zooms_a_field_and_only_a_tap_picks_a_cell(page_of, store):
    specimen_id = specimen_with(store, uninfected=100)
    page = page_of(FIRST, f"/analyse?specimen={specimen_id}", **PHONE)
    field = page.get_by_role("img", name="The field")

    def view():
        left, top, width, height = map(float, field.get_attribute("viewBox").split())
        return left + width / 2, top + height / 2, width

    def middle():
        field.evaluate("field => field.scrollIntoView({ block: 'center' })")
        box = field.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    expect(field.locator("polygon")).to_have_count(100)
    whole = view()
    x, y = middle()
    move_fingers(page, ((x - 30, y), (x - 90, y)), ((x + 30, y), (x + 90, y)))
    assert view() == pytest.approx((*whole[:2], whole[2] / 3), rel=0.02)
    move_fingers(page, ((x, y), (x - 60, y)))
    moved = view()
    assert moved[0] > whole[0] + 10 and moved[2] == pytest.approx(whole[2] / 3, rel=0.02)
    assert "cell=" not in page.url and not waiting(store, specimen_id)

    page.touchscreen.tap(x, y)
    see(page, "picked out by a person")
    page.get_by_role("button", name="Cancel").tap()
    see(page, "Details of this field")
    assert view() == moved
    expect(field).to_be_in_viewport(ratio=0.9)

    button(page, "Fit").tap()
    x, y = middle()
    before = field.bounding_box()["y"]
    move_fingers(page, ((x, y), (x, y + 100)))  # one finger scrolls the page past a whole field
    page.wait_for_timeout(200)
    assert view() == whole and field.bounding_box()["y"] > before + 50
