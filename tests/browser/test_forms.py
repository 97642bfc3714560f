"""The forms that change a specimen, the settings or an account."""

from playwright.sync_api import expect

from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.settings import read_settings
from tests.browser.actions import press, see, visit
from tests.support import BOSS, FIRST, entry, specimen_with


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
