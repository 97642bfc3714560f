"""Review by rank, and the Species page, in Chromium against the real server."""

from playwright.sync_api import expect

from tests.browser.actions import choose, press, see
from tests.support import (
    FIRST,
    SECOND,
    agree_with_model,
    cell_row,
    entry,
    give,
    specimen_with,
    tally,
)


def test_a_person_can_ask_for_more_than_the_rule(page_of, store):
    specimen_id = specimen_with(store, uninfected=500, unsure=30)
    page = page_of(FIRST, f"/review?specimen={specimen_id}")
    press(page, "Confirm these 24")
    see(page, "6 flagged cells are less suspicious")
    press(page, "Review one more page")
    press(page, "Confirm these 6")
    see(page, "The review is complete")
    expect(page.get_by_role("button", name="Review one more page")).to_have_count(0)


def test_cells_are_relabelled_together_and_a_mixture_is_named(page_of, store):
    specimen_id = specimen_with(store, uninfected=500, gametocyte=1, ring=6, unsure=2)
    agree_with_model(store, specimen_id)
    page = page_of(FIRST, f"/species?specimen={specimen_id}")
    headings, tiles = page.locator(".board h4"), page.locator(".board .tile")
    expect(headings).to_have_text(["Ring: 6", "Gametocyte: 1", "Uninfected: 2"])
    see(page, "Rings: 6 of 6 asexual parasites")
    expect(tiles.first.locator("img")).not_to_have_js_property("naturalWidth", 0)
    width = tiles.first.bounding_box()["width"]
    page.locator(".board input").fill("208")
    assert tiles.first.bounding_box()["width"] == 2 * width

    for number in (0, 1):
        tiles.nth(number).click()
    page.keyboard.press("2")
    expect(headings).to_have_text(["Ring: 4", "Trophozoite: 2", "Gametocyte: 1", "Uninfected: 2"])
    expect(page.locator(".tile[aria-pressed=true]")).to_have_count(0)

    for number in (0, 1):
        tiles.nth(number).click()
    contested = int(tiles.first.get_attribute("title").split()[-1])
    give(store, cell_row(store, contested), "platelet", SECOND)
    press(page, "Schizont")
    see(page, "second has just marked")
    assert tally(store, specimen_id).stages == {"ring": 3, "trophozoite": 2, "gametocyte": 1}

    choose(page, "Species", "mixed")
    for name, shown in (("vivax", "(vivax)"), ("ovale", "(vivax and ovale)")):
        page.get_by_text(name, exact=True).click()
        see(page, shown)
    assert entry(store, specimen_id).specimen.mixed_species == ["vivax", "ovale"]
    press(page, "Look closer")
    see(page, "Verdict so far: Ring")
