"""Blind reads, audits, Quality and Settings, in Chromium against the real server."""

import re

from playwright.sync_api import expect

from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.settings import read_settings
from tests.browser.actions import choose, press, see, verdict_key, visit
from tests.support import BOSS, SECOND, THIRD, signed_specimen, specimen_with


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


def test_a_supervisor_changes_a_setting_and_adds_a_user(page_of, store):
    page = page_of(BOSS)
    visit(page, "/settings")
    page.get_by_label("Laboratory's name").fill("Bench 2")
    page.get_by_label("Reason for the change").fill("named")
    press(page, "Save the settings")
    see(page, "The settings are saved")
    assert read_settings(store).laboratory == "Bench 2"
    visit(page, "/users")
    page.get_by_label("New user's name").fill("trainee")
    page.get_by_label("First password").fill("a first password")
    press(page, "Add the user")
    see(page, "The user is added")
    assert accounts.sign_in(store, "trainee", "a first password")
