"""Blind reads, audits, Quality and Settings, in Chromium against the real server."""

import pytest
from playwright.sync_api import expect

from malaria_core.laboratory.assurance.second_reads import request_second_read
from malaria_core.laboratory.settings import change_settings, read_settings
from malaria_core.laboratory.worklist import State
from tests.browser.actions import MARKUP, choose, press, second_tab, see, verdict_key
from tests.laboratory.assurance.steps import add_healthy_field, drawn, fields, places, reads
from tests.support import (
    BOSS,
    SECOND,
    agree_with_model,
    entry,
    findings,
    give,
    sign,
    specimen_with,
    waiting,
)


def click_on(page, field, place):
    picture = page.locator(f'svg image[href="/field/{field.id}"]')
    box = picture.bounding_box()
    scale = box["width"] / field.width
    page.mouse.click(box["x"] + scale * place[0], box["y"] + scale * place[1])


def test_a_reader_marks_parasites_across_a_reload_and_a_second_tab(page_of, store):
    specimen_id = specimen_with(store, accession="READ-1", ring=2, uninfected=300)
    add_healthy_field(store, specimen_id, 300, seed=77)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    sign(store, specimen_id)
    request_second_read(store, BOSS, specimen_id)
    field = fields(store, specimen_id)[0]
    cells = places(store, field)

    page = page_of(SECOND, "/blind_reads")
    stale = second_tab(page, "/blind_reads")
    see(stale, "Asexual forms: 0")
    for place in cells[:2]:
        click_on(page, field, place)
    see(page, "Asexual forms: 2. Gametocytes: 0")
    assert "READ-1" not in page.content()
    expect(page.locator("svg polygon")).to_have_count(0)
    click_on(stale, field, cells[5])
    see(stale, "in another tab")
    expect(stale.get_by_role("img", name="The field").locator("circle")).to_have_count(2)
    stale.get_by_text("Gametocyte", exact=True).click()
    click_on(stale, field, cells[5])
    see(stale, "Asexual forms: 2. Gametocytes: 1")
    stale.close()

    page.reload()
    choose(page, "Species", "vivax")
    press(page, "Submit the read")
    see(page, "Read more fields")
    press(page, "Next field")
    see(page, "Fields opened: 2 of 2")
    press(page, "Submit the read")
    see(page, "Your read is recorded")
    done = reads(store)[0]
    assert (done.reference_cells, done.parasitized, done.disagreement) == (602, 2, "species")

    boss = page_of(BOSS, "/quality")
    see(boss, "second counted 2 parasitized in 602 red cells. Species: vivax")
    assert entry(store, specimen_id).state == State.QUERIED
    boss.get_by_label("Reason why the report stands").fill("PCR agrees with it")
    press(boss, "Overrule the query")
    see(boss, "the report stands.")
    assert entry(store, specimen_id).state == State.SIGNED


def test_a_dismissed_parasite_is_found_and_ruled_on_once(page_of, store):
    specimen_id = specimen_with(store, accession=f"MISS {MARKUP}", ring=1, uninfected=500)
    give(store, waiting(store, specimen_id)[0], "platelet")
    sign(store, specimen_id)
    (field,) = fields(store, specimen_id)
    of_cell, _ = drawn(store, field, 0), drawn(store, field)
    page = page_of(SECOND, "/blind_reads?task=Audit cells")
    see(page, f"Audit {of_cell}:")
    verdict_key(page, "1")
    expect(page.get_by_text(f"Audit {of_cell}:")).to_have_count(0)
    page.get_by_text("Audit a field").click()
    click_on(page, field, places(store, field)[0])
    press(page, "Submit with 1 marked")
    see(page, "The audit is recorded")

    boss = page_of(BOSS, "/quality")
    stale = second_tab(boss, "/quality")
    see(boss, f"Specimen MISS {MARKUP}")
    see(boss, "The reviewer marked it “Platelet”")
    for tab, ruling, answer in [
        (boss, "Uphold: Ring", "An amendment will count it"),
        (stale, "Overrule: Uninfected", "Nothing was saved"),
    ]:
        see(tab, "Possible misses")
        tab.get_by_role("combobox", name="What the cell is").first.click()
        tab.get_by_role("option", name=ruling).click()
        tab.get_by_label("Reason for the ruling").first.fill("Looked again")
        press(tab, "Record the ruling")
        see(tab, answer)
    assert "Amend it" in entry(store, specimen_id).specimen.alert


@pytest.fixture
def settings_put_back(store):
    before = read_settings(store)
    yield
    if read_settings(store) != before:
        change_settings(store, BOSS, "The test is over", **dict(before))


@pytest.mark.usefixtures("settings_put_back")
def test_settings_say_truthfully_what_became_of_a_form(page_of, store):
    def save(page, answer, boxes):
        for label, text in boxes.items():
            page.get_by_label(label).fill(text)
        page.get_by_label("Reason for the change").fill("A trial")
        press(page, "Save the settings")
        see(page, answer)

    page = page_of(BOSS, "/settings")
    stale = second_tab(page, "/settings")
    see(stale, "Save the settings")
    save(page, "more than 0 and at most 100", {"% parasitaemia": "150"})
    save(page, "saved and logged", {"% parasitaemia": "7", "Review from": "0.001"})
    expect(page.get_by_label("Reason for the change")).to_have_value("")
    save(stale, "boss has changed the settings", {"idle minutes": "30"})
    expect(stale.get_by_label("% parasitaemia")).to_have_value("7")
    save(stale, "no setting was changed", {"% parasitaemia": "7.0"})
    save(stale, "saved and logged", {"Review from": "", "P. knowlesi": "10000"})
    saved = read_settings(store)
    assert (saved.severe_share, saved.review_threshold) == (0.07, None)
    assert (saved.knowlesi_alert_per_ul, saved.idle_minutes) == (10_000, 15)
