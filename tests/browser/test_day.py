"""A laboratory's day, in Chromium against the real server."""

import csv
import io
import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect
from pypdf import PdfReader

from malaria_core.cli.bench.browser import settle
from malaria_core.films.thin.analyser import analyse_field
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store.database import DATABASE_FILE
from tests.browser.actions import choose, download, press, see, upload, verdict_key, visit
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    THIRD,
    entry,
    give,
    signed_specimen,
    specimen_with,
    waiting,
)

MARKUP = "![x](/nowhere.png) <b>*y*"


def specimen_in(page):
    return int(re.search(r"specimen=(\d+)", page.url)[1])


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


def test_from_registration_to_a_signed_pdf_and_its_amendment(page_of, store):
    page = page_of(FIRST)
    page.get_by_label("Accession number").fill("DAY-1")
    page.get_by_label("Patient identifier").fill(MARKUP)
    page.get_by_label("Red cells, million/µL").fill("4")
    press(page, "Register specimen")
    see(page, "No fields yet")
    scene = Scene(1200, 1000, 48, objects={"ring": 9}, dirt=0)
    upload(page, *((f"{seed}.jpg", simulate(scene, seed).jpeg()) for seed in (1, 2)))
    press(page, re.compile(r"Review \d+ cells"))
    see(page, "A first parasite is confirmed singly")
    specimen_id = specimen_in(page)
    verdict_key(page, "1")
    see(page, "1 confirmed")
    while left := len(waiting(store, specimen_id)):
        press(page, "Confirm these")
        expect(page.get_by_text(re.compile(f"^{left} to decide"))).to_have_count(0)
    press(page, "Go to the result")
    see(page, "at the patient's 4,000,000 red cells per µL")
    expect(page.get_by_role("button", name="Sign the report")).to_be_disabled()
    page.get_by_label("Who was telephoned").fill("the duty doctor")
    press(page, "Record the call")
    see(page, "first telephoned the duty doctor")
    choose(page, "Species", "falciparum")
    press(page, "Sign the report")
    see(page, "Report, version 1")
    text = PdfReader(download(page, "PDF").path()).pages[0].extract_text()
    for expected in (entry(store, specimen_id).result.headline, MARKUP, "falciparum", "SIMULATED"):
        assert expected in text
    page.get_by_label("Reason for an amendment").fill("PCR says vivax")
    press(page, "Open an amendment")
    see(page, "The specimen is open again")
    choose(page, "Species", "vivax")
    expect(page.locator(f".st-key-species_{specimen_id}_vivax")).to_be_visible()
    press(page, "Sign the report")
    see(page, "Report, version 1 (replaced)")
    assert "PCR says vivax" in PdfReader(download(page, "PDF").path()).pages[0].extract_text()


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
    assert entry(store, specimen_id).result.tally.parasitized == 0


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


def test_a_second_read_that_disagrees_goes_to_a_third(page_of, store):
    specimen_id = signed_specimen(store, accession="READ-1", uninfected=995, ring=5)
    boss = page_of(BOSS)
    visit(boss, f"/result?specimen={specimen_id}")
    press(boss, "Send for a second read")
    see(boss, "It waits for a blind read")
    for reader in (SECOND, THIRD):
        page = page_of(reader)
        visit(page, "/blind_reads")
        page.get_by_label("Parasitized, without gametocytes").fill("30")
        assert "READ-1" not in page.content()
        expect(page.locator("svg polygon")).to_have_count(0)
        choose(page, "Species", "falciparum")
        press(page, "Submit the read")
        see(page, "Your read is recorded")
    boss.reload()
    see(boss, "The third read differs from the report on count")
    visit(boss, "/quality")
    see(boss, "Second reads: 1. Disagreements: 1.")


def test_blind_audits_reach_the_quality_page(page_of, store):
    specimen_with(store, uninfected=60)
    page = page_of(BOSS)
    visit(page, "/blind_reads?task=Audit cells")
    see(page, "Audit 1:")
    verdict_key(page, "u")
    see(page, "Audit 2:")
    page.get_by_text("Audit a field").click()
    page.get_by_role("img", name="The field").click()
    press(page, "Submit with 1 marked")
    see(page, "The audit is recorded")
    visit(page, "/quality")
    see(page, re.compile("in audited fields: . of 1"))
