"""The Review page, in Chromium against the real server."""

import csv
import io
import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from malaria_core.cli.bench.browser import settle
from malaria_core.films.thin.analyser import analyse_field
from malaria_core.store.database import DATABASE_FILE
from tests.browser.actions import (
    MARKUP,
    download,
    press,
    see,
    specimen_in,
    upload,
    verdict_key,
    visit,
)
from tests.support import (
    FIRST,
    SECOND,
    give,
    specimen_with,
    tally,
    waiting,
)


def test_upload_review_reload_and_find_the_decision(page_of, store, film, model):
    page = page_of(FIRST)
    visit(page, "/analyse")
    upload(page, ("field.jpg", film.jpeg()), (f"{MARKUP[-6:]}.jpg", b"not a picture"))
    expect(page.locator("svg polygon")).to_have_count(
        len(analyse_field(film.jpeg(), "", model).cells)
    )
    see(page, "<b>*y*.jpg was not analysed")
    page.get_by_text("Show each processing step").click()
    see(page, "Learned markers")
    press(page, re.compile(r"Review \d+ cells"))
    see(page, "flagged because the model calls it a parasite")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Trophozoite")
    expect(page.get_by_role("switch", name="Grad-CAM")).to_be_attached()
    verdict_key(page, "g")
    expect(page.get_by_alt_text("Grad-CAM")).to_be_visible(timeout=120_000)
    page.keyboard.press("n")
    page.keyboard.type(f"={MARKUP}")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Trophozoite").dblclick(delay=150)
    see(page, "1 confirmed")
    page.reload()
    see(page, "1 confirmed")
    specimen_id = specimen_in(page)
    with closing(sqlite3.connect(store.home / DATABASE_FILE)) as database:
        logged = database.execute(
            "SELECT user, verdict, note, model FROM decisions WHERE specimen_id = ?", [specimen_id]
        )
        assert logged.fetchall() == [("first", "trophozoite", f"={MARKUP}", model.card.identity)]
    visit(page, "/log")
    expect(page.get_by_role("cell", name="trophozoite").first).to_be_attached()
    latest = next(
        csv.DictReader(io.StringIO(download(page, "Download CSV").path().read_text("utf-8-sig")))
    )
    assert (latest["verdict"], latest["note"]) == ("trophozoite", f"'={MARKUP}")


def test_100_flagged_cells_take_at_most_40_actions(page_of, store):
    specimen_id = specimen_with(
        store, uninfected=400, ring=30, trophozoite=8, gametocyte=4, unsure=58
    )
    rows = waiting(store, specimen_id)
    truth = {row.id: "platelet" if place % 10 == 5 else row.label for place, row in enumerate(rows)}
    page, actions = page_of(FIRST), 1
    visit(page, f"/review?specimen={specimen_id}")
    see(page, "confirmed singly")
    verdict_key(page, "1")
    see(page, "99 to decide")
    while left := waiting(store, specimen_id):
        expect(page.locator(f'figure[data-cell="{left[0].id}"]')).to_be_visible()
        for tile in page.locator("figure[data-cell]").all():
            if truth[int(tile.get_attribute("data-cell"))] == "platelet":
                tile.click()
                page.keyboard.press("p")
                actions += 2
        if len(left) == 99:  # corrections outlive a refresh
            page.reload()
            expect(page.locator("figure.changed")).to_have_count(2)
        expect(page.get_by_role("button", name="Confirm these")).to_be_enabled()
        page.keyboard.press("Enter")
        actions += 1
        expect(page.locator(f'figure[data-cell="{left[0].id}"]')).to_have_count(0)
    assert actions <= 40
    with closing(sqlite3.connect(store.home / DATABASE_FILE)) as database:
        assert (
            dict(
                database.execute(
                    "SELECT id, verdict FROM cells WHERE specimen_id = ?", [specimen_id]
                )
            )
            == truth
        )
    see(page, "Every flagged cell is decided")
    page.keyboard.press("z")
    see(page, "10 to decide")


def test_a_verdict_does_not_replace_a_colleagues_unseen(page_of, store):
    specimen_id = specimen_with(store, uninfected=20, ring=2)
    page = page_of(FIRST)
    visit(page, f"/review?specimen={specimen_id}")
    see(page, "confirmed singly")
    give(store, waiting(store, specimen_id)[0], "platelet", SECOND)
    press(page, "Ring")
    see(page, "second has just marked cell")
    assert tally(store, specimen_id).stages == {}
