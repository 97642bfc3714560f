"""Many fields, and fields that arrive while a person works."""

from dataclasses import replace

from playwright.sync_api import expect

from malaria_core.imaging.drawing import FLAGGED_COLOUR
from malaria_core.laboratory.specimens import registration
from tests.browser.actions import go, press, see, show_field, verdict_key
from tests.support import FIRST, add, cell, cell_row, field_of, scattered, specimen_with, waiting


def add_field(store, specimen_id, seed, kind="uninfected", flagged=0, chance=None):
    """`chance` is that of a parasite in its flagged cells, by which they are ranked."""
    cells = [
        cell(*place, kind if number < flagged else "uninfected")
        for number, place in enumerate(scattered(30, seed))
    ]
    if chance:
        odds = cells[0].prediction.probabilities | {"ring": chance}
        said = replace(cells[0].prediction, probabilities=odds)
        cells[:flagged] = [replace(one, prediction=said) for one in cells[:flagged]]
    return add(store, specimen_id, field_of(cells))


def tiles(page):
    return page.locator("figure").evaluate_all(
        "all => all.map((one) => [+one.dataset.cell, one.getBoundingClientRect().toJSON()])"
    )


def test_a_page_of_cells_stays_as_drawn_while_fields_arrive(page_of, store):
    specimen_id = specimen_with(store, uninfected=500, unsure=3)
    page = page_of(FIRST, f"/review?specimen={specimen_id}")
    confirm = page.get_by_role("button", name="Confirm these 3 cells")
    expect(confirm).to_be_enabled()
    page.locator("figure").nth(1).click()
    page.keyboard.press("p")
    drawn = tiles(page)

    add_field(store, specimen_id, 1001, "unsure", 4, chance=0.4)  # these rank higher
    add_field(store, specimen_id, 1002, "ring", 2)  # and a first parasite goes before all
    see(page, "9 to decide")
    assert tiles(page) == drawn
    press(page, "Look closer")
    press(page, "Cancel")
    expect(confirm).to_be_enabled()
    assert tiles(page) == drawn
    confirm.click()
    see(page, "must be confirmed alone")
    verdicts = [cell_row(store, cell_id).verdict for cell_id, _ in drawn]
    assert verdicts == ["uninfected", "platelet", "uninfected"]


def test_a_single_cell_and_the_one_shown_after_it_stay_while_fields_arrive(page_of, store):
    specimen_id = specimen_with(store, uninfected=500, unsure=2)
    first, second = (row.id for row in waiting(store, specimen_id))
    page = page_of(FIRST, f"/review?specimen={specimen_id}&view=single")
    page.get_by_label("Note").fill("half written")
    add_field(store, specimen_id, 1003, "ring", 2)
    see(page, "4 to decide")
    expect(page.get_by_text(f"Cell {first}.")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("half written")
    page.keyboard.press("Enter")
    verdict_key(page, "p")
    see(page, f"Undo Platelet on cell {first}")
    expect(page.get_by_text(f"Cell {second}.")).to_be_visible()
    verdict_key(page, "w")
    see(page, "The model calls it a parasite")
    assert [cell_row(store, one).verdict for one in (first, second)] == ["platelet", "leukocyte"]


def test_thumbnails_lead_through_many_fields_and_keep_their_place(page_of, store):
    specimen_id = registration.register(store, FIRST.name, "MANY-FIELDS", "P-many")
    for number in range(1, 61):
        add_field(store, specimen_id, 2000 + number, "unsure", int(number in (7, 40)))
    page = page_of(FIRST, "/account")
    fetched = []
    page.on("request", lambda request: "/thumbnail/" in request.url and fetched.append(request))
    page.goto(f"/analyse?specimen={specimen_id}")
    see(page, "Field 60 of 60")
    last = page.get_by_role("button", name="Field 60")
    expect(last).to_be_in_viewport()
    expect(last.locator("img")).to_have_js_property("naturalWidth", 160)
    assert len(fetched) < 60
    expect(page.get_by_role("button", name="Next field")).to_be_disabled()
    page.get_by_role("button", name="Previous field").click(click_count=3)
    see(page, "Field 57 of 60")
    show_field(page, 56)
    press(page, "Flagged only")
    page.keyboard.press("ArrowLeft")
    see(page, "Field 40 of 60")
    expect(page.locator(f'polygon[stroke="{FLAGGED_COLOUR}"]')).to_have_count(1)

    go(page, "Review")
    press(page, "Confirm these 2 cells")
    see(page, "The review is complete")
    go(page, "Analyse")
    see(page, "Field 40 of 60")
    expect(page.get_by_role("button", name="Field 40")).to_be_in_viewport()
    expect(page.locator(f'polygon[stroke="{FLAGGED_COLOUR}"]')).to_have_count(0)
