"""The Worklist, Result and Patient pages, in Chromium against the real server."""

import re

from playwright.sync_api import expect
from pypdf import PdfReader

from malaria_core.learning.simulation.film import Scene, simulate
from tests.browser.actions import (
    MARKUP,
    choose,
    download,
    press,
    see,
    specimen_in,
    upload,
    verdict_key,
    visit,
)
from tests.support import FIRST, entry, specimen_with, waiting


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


def test_a_specimen_is_corrected_and_voided(page_of, store):
    specimen_id, page = specimen_with(store, patient="", uninfected=20), page_of(FIRST)
    visit(page, f"/result?specimen={specimen_id}")
    page.get_by_label("Patient identifier").fill("P-77")
    page.get_by_label("Reason").fill("label found")
    press(page, "Save the correction")
    see(page, "The correction is logged")
    assert entry(store, specimen_id).specimen.patient == "P-77"
    page.reload()
    page.get_by_text("Correct or void this specimen").click()
    page.get_by_label("Reason").fill("slide broke")
    press(page, "Void the specimen")
    see(page, "The specimen is void")
