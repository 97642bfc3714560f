"""The Worklist, Result and Patient pages, in Chromium against the real server."""

import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.store.tables import now
from tests.browser.actions import (
    MARKUP,
    choose,
    download,
    go,
    press,
    see,
    settle,
    specimen_in,
    visit,
)
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    add,
    agree_with_model,
    cell,
    correct,
    entry,
    field_of,
    scattered,
    set_settings,
    signed_specimen,
    specimen_with,
)


def banner(page):
    return page.locator(".banner")


def pdf_text(page):
    return " ".join(PdfReader(download(page, "PDF").path()).pages[0].extract_text().split())


def saved(page, specimen_id, name, value):
    """A finding's box is drawn anew once the store has it."""
    expect(page.locator(f"[class*=st-key-{name}_{specimen_id}_{value}]")).to_be_visible()
    see(page, "Sign the report")


def test_from_registration_to_a_signed_pdf_its_amendment_and_its_voiding(page_of, store):
    page = page_of(FIRST)
    page.get_by_label("Accession number").fill("DAY-1")
    page.get_by_label("Patient identifier").fill(MARKUP)
    page.get_by_label("Red cells, million/µL").fill("4")
    form_filled = now()
    press(page, "Register specimen")
    see(page, "No fields yet")
    specimen_id = specimen_in(page)
    assert entry(store, specimen_id).specimen.taken_at > form_filled
    places = enumerate(scattered(600, 0))
    add(
        store,
        specimen_id,
        field_of([cell(*at, "ring" if n < 18 else "uninfected") for n, at in places]),
    )
    agree_with_model(store, specimen_id)

    go(page, "Result")
    see(page, "120,000 parasites per µL, at the patient's 4,000,000")
    expect(banner(page)).to_contain_text(f"DAY-1Patient {MARKUP}")
    expect(page.get_by_role("button", name="Sign the report")).to_be_disabled()
    page.get_by_label("Who was telephoned").fill("the duty doctor")
    page.get_by_label("Comment for the report").fill("Repeat tomorrow")
    form_filled = now()
    press(page, "Record the call")
    see(page, "first telephoned the duty doctor")
    expect(page.get_by_text("must be telephoned")).to_have_count(0)
    expect(page.get_by_label("Who was telephoned")).to_have_value("")
    choose(page, "Species", "falciparum")
    saved(page, specimen_id, "species", "falciparum")
    press(page, "Sign the report")
    see(page, "Comment: Repeat tomorrow")
    assert entry(store, specimen_id).report.calls[0].at > form_filled
    text = pdf_text(page)
    assert "Plasmodium falciparum: parasitaemia 3.00%" in text and MARKUP in text

    page.get_by_label("Reason for an amendment").fill("PCR says vivax")
    press(page, "Open an amendment")
    see(page, "The specimen is open again")
    choose(page, "Species", "vivax")
    saved(page, specimen_id, "species", "vivax")
    press(page, "Sign the report")
    see(page, "Report, version 1 (replaced)")
    see(page, "Reason for amendment: PCR says vivax")
    expect(page.get_by_label("Reason for an amendment")).to_have_value("")
    assert "Repeat tomorrow" in pdf_text(page)

    page.get_by_text("Void this specimen").click()
    page.get_by_label("Reason for voiding").fill("Wrong tube")
    press(page, "Void the specimen")
    see(page, "Tick the box to confirm")
    page.get_by_text("its signed report is withdrawn").click()
    press(page, "Void the specimen")
    see(page, "Report, version 2 (void)")
    assert "Wrong tube" in pdf_text(page)


def test_correcting_the_older_of_two_specimens_never_leads_to_the_other(page_of, store):
    older = specimen_with(store, "", "OLDER", uninfected=500)
    newer = specimen_with(store, "P-newer", "NEWER", uninfected=500)
    page = page_of(FIRST, f"/result?specimen={newer}")
    choose(page, "Specimen", "OLDER · no patient")
    expect(banner(page)).to_contain_text("OLDER")
    settle(page)
    page.get_by_label("Patient identifier").fill("P-older")
    press(page, "Save the correction")
    see(page, "The correction is logged")
    choose(page, "Thick film", "negative")
    saved(page, older, "thick_film", "negative")
    press(page, "Sign the report")
    see(page, "The report is signed")
    expect(banner(page)).to_contain_text("OLDERPatient P-older")
    assert [entry(store, number).state for number in (older, newer)] == ["Signed", "Ready to sign"]


@pytest.mark.parametrize("name", ["result", "review"])
def test_a_slow_redraw_leaves_nothing_of_one_specimen_under_anothers_name(page_of, store, name):
    before = specimen_with(store, "P-before", uninfected=500, unsure=2 * (name == "review"))
    specimen_with(store, "P-after", f"AFTER-{name}", uninfected=500)
    page = page_of(FIRST, "/account")
    held = []

    def slow_after_the_banner(socket):
        def pass_on(message):
            if held:
                held.append(message)
                return
            socket.send(message)
            if b'class="banner"' in message and b"P-after" in message:
                held.append(socket)

        socket.connect_to_server().on_message(pass_on)

    page.route_web_socket("**/stream", slow_after_the_banner)
    visit(page, f"/{name}?specimen={before}")
    button = page.get_by_role("button", name=re.compile("Sign the report|Confirm these"))
    expect(button).to_be_enabled()
    choose(page, "Specimen", f"AFTER-{name} · P-after")
    expect(banner(page)).to_contain_text("P-after")
    expect(button).to_be_hidden()
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("Enter")
    socket, *messages = held
    held.clear()
    for message in messages:
        socket.send(message)
    see(page, "No parasites seen in 500 red cells")
    assert entry(store, before).state == ("To review" if name == "review" else "Ready to sign")


def test_a_link_to_no_specimen_opens_none(page_of, store):
    kept, erased = (specimen_with(store, name, uninfected=9) for name in ("P-kept", "P-erased"))
    erase_patient(store, BOSS, "P-erased", "Asked for")
    page = page_of(FIRST, f"/result?specimen={kept}")
    for path in (f"result?specimen={erased}", f"review?specimen={erased}", "patient?specimen=x"):
        visit(page, f"/{path}")
        see(page, "There is no such specimen")
        expect(banner(page)).to_have_count(0)
        expect(page.get_by_role("cell")).to_have_count(0)


def test_nothing_is_signed_or_reverted_behind_a_colleagues_back(page_of, store):
    specimen_id = specimen_with(store, "P-first", uninfected=500)
    mine, theirs = (page_of(user, f"/result?specimen={specimen_id}") for user in (FIRST, SECOND))
    theirs.get_by_text("Correct this specimen").click()
    choose(theirs, "Rapid test", "positive")
    saved(theirs, specimen_id, "rapid_test", "positive")
    press(mine, "Sign the report")
    see(mine, re.compile("Nothing was saved.*findings entered, by second"))
    see(mine, "Rapid test positive; no parasites seen in 500 red cells")

    correct(store, specimen_id, patient="P-right")
    theirs.get_by_label("Red cells, million/µL").fill("4")
    theirs.get_by_label("Reason for the correction").fill("The count came")
    press(theirs, "Save the correction")
    see(theirs, re.compile("Nothing was saved.*specimen corrected, by first"))
    expect(theirs.get_by_label("Patient identifier")).to_have_value("P-right")
    expect(theirs.get_by_label("Reason for the correction")).to_have_value("The count came")
    refusal = theirs.get_by_text("Nothing was saved")
    expect(refusal).to_be_in_viewport()
    theirs.get_by_role("button", name="OK", exact=True).click()
    expect(refusal).to_have_count(0)

    choose(mine, "Thick film", "positive")
    expect(banner(mine)).to_contain_text("P-right")
    see(mine, "specimen corrected, by first")
    box = mine.get_by_role("combobox", name="Thick film")
    expect(box).to_have_count(1)  # the refused one stays until the page is drawn
    expect(box).not_to_have_value("positive")
    specimen = entry(store, specimen_id).specimen
    assert (specimen.patient, specimen.thick_film, specimen.locked) == ("P-right", None, False)


def test_a_signed_result_reads_the_same_on_every_page_after_the_settings_change(page_of, store):
    specimen_id = signed_specimen(store, patient="P-frozen", uninfected=995, ring=5)
    set_settings(store, fewest_red_cells=1500, assumed_red_cells_per_ul=1_000_000)
    try:
        page = page_of(SECOND, f"/result?specimen={specimen_id}")
        expect(page.get_by_text("Void this specimen")).to_have_count(0)
        for name, shown in (
            ("Result", "25,000 parasites"),
            ("Patient", "25,000"),
            ("Worklist", "P-frozen"),
        ):
            go(page, name)
            see(page, shown)
            see(page, "Plasmodium falciparum: parasitaemia 0.50%")
    finally:
        set_settings(store, fewest_red_cells=500, assumed_red_cells_per_ul=5_000_000)


def test_the_worklist_colours_states_and_opens_a_scanned_specimen(page_of, store):
    urgent = specimen_with(store, "P-list", "LIST-1", uninfected=500, ring=30)
    specimen_with(store, "P-list", "LIST-12", uninfected=500)
    page = page_of(FIRST)
    search = page.get_by_placeholder("Search by accession")
    search.fill("P-list")
    search.press("Enter")
    states = page.locator("td.state span")
    expect(states).to_have_text(["To review", "Ready to sign"])
    colours = states.evaluate_all("all => all.map((one) => getComputedStyle(one).backgroundColor)")
    assert len(set(colours)) == 2
    expect(page.locator("td.urgent")).to_have_text([re.compile("would raise an alert"), ""])
    search.fill("list-1")
    search.press("Enter")
    see(page, "30 to decide")
    assert specimen_in(page) == urgent
