"""The Analyse page, in Chromium against the real server."""

import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.store.database import DATABASE_FILE
from tests.browser.actions import press, see, verdict_key, visit
from tests.support import BOSS, FIRST, specimen_with


def test_a_click_on_the_field_adds_a_missed_parasite(page_of, store):
    specimen_id = specimen_with(store, uninfected=60)
    page = page_of(FIRST)
    visit(page, f"/analyse?specimen={specimen_id}")
    page.locator("svg polygon").nth(7).click()
    see(page, "picked out by a person")
    verdict_key(page, "3")
    see(page, "Parasites seen in 1 of 60 red cells")
    with store.read() as session:
        target = cells_of(session, fields_of(session, specimen_id)[0])[7]
    with closing(sqlite3.connect(store.home / DATABASE_FILE)) as database:
        added = database.execute(
            "SELECT x, y, verdict FROM cells WHERE specimen_id = ?", [specimen_id]
        )
        assert added.fetchall() == [(target.x, target.y, "schizont")]


def test_fields_arrive_from_a_watched_folder_and_the_camera(page_of, store, film, tmp_path):
    change_settings(store, BOSS, "test", watched_folder=str(tmp_path))
    page = page_of(FIRST)
    visit(page, f"/analyse?specimen={registration.register(store, FIRST.name, 'WATCHED')}")
    page.get_by_text("Watched folder").click()
    see(page, "join this specimen")
    (tmp_path / "new.jpg").write_bytes(film.jpeg())
    expect(page.locator("svg polygon").first).to_be_visible()
    page.get_by_text("Camera").click()
    page.wait_for_function("document.querySelector('video')?.currentTime > 0.5")
    press(page, "Take Photo")
    see(page, re.compile("camera .* was not analysed"))  # Chromium's test pattern is no film


def test_a_folder_is_uploaded_without_its_junk_and_a_field_is_excluded(page_of, film, tmp_path):
    (tmp_path / "field.jpg").write_bytes(film.jpeg())
    (tmp_path / "Thumbs.db").write_bytes(b"junk")
    page = page_of(FIRST)
    visit(page, "/analyse")
    page.get_by_role("radio", name="Folder", exact=True).click()
    page.locator("input[webkitdirectory]").set_input_files(tmp_path)
    see(page, "Provisional")
    expect(page.get_by_text("was not analysed")).to_have_count(0)
    press(page, "Exclude")
    page.get_by_label("Reason").fill("smeared")
    press(page, "Exclude this field")
    see(page, "No fields yet")
