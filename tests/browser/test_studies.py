"""The Studies, Register and Monthly figures pages, and registration with a scanner."""

import csv
import json

from playwright.sync_api import expect
from pypdf import PdfReader

from malaria_core.laboratory.studies.manifest import Described
from malaria_core.learning.simulation.film import Scene, simulate
from tests.browser.actions import MARKUP, choose, download, press, see, specimen_in, visit
from tests.laboratory.known_month import ZONE, fill_month
from tests.support import BOSS, FIRST, agree_with_model, entry, set_settings, sign, study_with


def row_with(page, text):
    return page.get_by_role("row").filter(has_text=text).first


def rows_in(file):
    with file.path().open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def test_a_study_is_checked_imported_reviewed_and_downloaded(page_of, store, tmp_path):
    folder = tmp_path / "Imported"
    for seed, slide in enumerate(("H0", "H24")):
        (folder / slide).mkdir(parents=True)
        film = simulate(Scene(640, 480, 54, objects={"ring": 2}, dirt=0), seed)
        (folder / slide / "field.jpg").write_bytes(film.jpeg())
    (folder / "manifest.csv").write_text("slide,patient,hours\nH0,P1,0\nH24,P1,soon\n")
    study_with(store, "Earlier", [(Described("s"), {"uninfected": 5})])
    page = page_of(BOSS, "/studies")
    page.get_by_role("tab", name="Import").click()
    page.get_by_label("Folder, on the computer").fill(str(folder))
    press(page, "Import")
    expect(row_with(page, "soon is no time").get_by_role("cell").first).to_have_text("3")
    (folder / "manifest.csv").write_text("slide,patient,hours\nH0,P1,0\nH24,P1,24\n")
    press(page, "Import")  # the form has kept the folder
    expect(page.get_by_text("The study Imported is imported")).to_be_visible(timeout=120_000)
    expect(row_with(page, "H24")).to_contain_text("Not reviewed")
    press(page, "Review the next slide")
    expect(page.locator(".banner")).to_contain_text("Imported/H0")
    agree_with_model(store, specimen_in(page))
    visit(page, "/studies")
    expect(row_with(page, "H0")).to_contain_text("Reviewed")
    first, second = rows_in(download(page, "CSV"))
    assert first["reviewed_parasitized"] == first["model_parasitized"] != "0"
    assert second["reviewed_parasitized"] == ""
    coco = json.loads(download(page, "Outlines, as COCO").path().read_text())
    assert [image["file_name"] for image in coco["images"]] == ["H0/field.jpg", "H24/field.jpg"]


def test_clearance_by_arm_and_on_the_patients_page(page_of, store):
    slides = [
        (Described(f"h{hours}", "P", MARKUP, hours), {"uninfected": 500 - rings, "ring": rings})
        for hours, rings in ((0, 16), (6, 4), (12, 1), (72, 0))
    ]
    few = (Described("few", "P", MARKUP, 24), {"uninfected": 9})
    *positive, clear, _ = study_with(store, "Cleared", [*slides, few])
    for specimen_id in positive:
        agree_with_model(store, specimen_id)
    sign(store, clear)
    page = page_of(FIRST, "/studies")
    page.get_by_role("tab", name="Clearance").click()
    expect(row_with(page, MARKUP)).to_contain_text("3.0 h")
    expect(row_with(page, MARKUP)).to_contain_text("0 of 1")
    expect(page.locator(".legendtext")).to_have_text(f"{MARKUP}: median")
    visit(page, f"/patient?specimen={clear}")
    see(page, "Half-life 3.0 hours, from 3 counts")
    see(page, "Day 3: no asexual parasites were seen.")
    see(page, "Not in the plot: few. Too few cells")


def test_a_months_figures_and_its_register_against_known_totals(page_of, store):
    set_settings(store, time_zone=ZONE)
    try:
        fill_month(store)
        page = page_of(FIRST, "/monthly")
        page.get_by_role("combobox", name="Month").fill("February 2021")
        page.get_by_role("option", name="February 2021").click()
        expect(page.get_by_test_id("stMetricValue")).to_have_text(
            ["5", "3", "60.0%", "40 min", "3 h 20 min"]
        )
        see(page, "Not signed yet, and not counted: 1.")
        for group, cells in (
            ("All specimens", ["5", "3", "60.0%", "2", "1"]),
            ("Under 5 years", ["2", "2", "100.0%", "2", "0"]),
            ("Pregnant", ["1", "1", "100.0%", "0", "1"]),
        ):
            expect(row_with(page, group).get_by_role("cell")).to_have_text([group, *cells])
        assert rows_in(download(page, "CSV"))[0]["falciparum"] == "2"
        assert "February 2021" in PdfReader(download(page, "PDF").path()).pages[0].extract_text()

        visit(page, "/register")
        dates = page.get_by_test_id("stDateInput").first
        dates.get_by_role("spinbutton").first.click()
        page.keyboard.type("20210201")
        page.keyboard.press("Escape")
        page.get_by_label("Accession number or patient").fill("M child")
        choose(page, "Result", "Positive")
        see(page, "Specimens: 2.")
        printed = PdfReader(download(page, "PDF").path()).pages[0].extract_text()
        assert "2021-02-01 00:00" in printed
        assert "M amended" not in printed
    finally:
        set_settings(store, time_zone="")


def test_a_scanner_fills_the_form_which_keeps_its_values_after_an_error(page_of, store):
    set_settings(store, numbering="SCAN-###")
    try:
        page = page_of(FIRST)
        page.get_by_label("Accession number").click()
        page.keyboard.type("]C1SCAN-041\nP-scanned\nWard 2")
        page.get_by_label("Age", exact=True).fill("400")
        press(page, "Register, and enter the next")
        see(page, "The age must be")
        expect(page.get_by_label("Patient identifier")).to_have_value("P-scanned")
        choose(page, "Age in", "months")
        press(page, "Register, and enter the next")
        see(page, "Registered last: SCAN-041")
        expect(page.get_by_label("Accession number")).to_be_focused()
        page.keyboard.type("\nP-next\n\n")
        expect(page.locator(".banner")).to_contain_text("SCAN-042")
        first = entry(store, specimen_in(page) - 1).specimen
        assert (first.patient, first.ward, first.age_months) == ("P-scanned", "Ward 2", 400)
        assert entry(store, specimen_in(page)).specimen.age_months is None
    finally:
        set_settings(store, numbering="")
