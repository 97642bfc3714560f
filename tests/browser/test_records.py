"""The Records and Users pages."""

from playwright.sync_api import expect

from malaria_core.laboratory.admin import accounts
from tests.browser.actions import choose, press, see, visit
from tests.browser.conftest import PASSWORD
from tests.store.troubles import leave_leftovers, respell
from tests.support import BOSS, all_rows, specimen_with


def test_a_supervisor_backs_up_erases_from_a_list_and_verifies(page_of, store, tmp_path):
    gone = specimen_with(store, "<i>gone", "**mine**", uninfected=9)
    namesake = respell(store, specimen_with(store, "<i>gone", uninfected=9), "<I>GONE")
    page = page_of(BOSS)
    visit(page, "/records")
    for folder, answer in ((tmp_path / "usb", "There is no folder"), (tmp_path, "The backup is")):
        page.get_by_label("Folder, such as").fill(str(folder))
        press(page, "Back up")
        see(page, answer)
    assert len(list(tmp_path.glob("malaria-backup-*.zip"))) == 1

    page.get_by_label("Patient identifier").fill("<i>Gone")
    page.get_by_label("again").fill("<i>Gone")
    page.get_by_label("Reason").fill("Asked")
    press(page, "List what would be erased")
    see(page, "several spellings")
    expect(page.get_by_role("button", name="Erase for good")).to_have_count(0)
    choose(page, "Spellings to erase", "'<i>gone'")
    page.keyboard.press("Escape")
    see(page, "under another spelling")
    see(page, "Specimen **mine** of patient '<i>gone'")
    press(page, "Erase for good")
    see(page, "Specimens erased: 1")
    erased = {row.id: row.erased for row in all_rows(store)["specimens"]}
    assert (erased[gone], erased[namesake]) == (True, False)

    leave_leftovers(store)
    press(page, "Verify the store")
    see(page, "belong to no specimen: 5")
    press(page, "Remove the leftovers")
    see(page, "Removed.")
    press(page, "Verify the store")
    see(page, "All is whole")


def test_the_user_form_saves_only_what_was_on_screen(page_of, store):
    accounts.add_user(store, accounts.MACHINE, "locum", PASSWORD)
    page = page_of(BOSS)
    visit(page, "/users")
    choose(page, "Change a user", "locum")
    form = page.get_by_test_id("stForm").filter(has_text="Reset the password")
    expect(form.get_by_role("checkbox", name="Supervisor")).not_to_be_checked()
    press(page, "Save")
    see(page, "Nothing about locum was changed")

    accounts.change_user(store, BOSS, "locum", supervisor=False, may_sign=False, active=False)
    before = all_rows(store)["users"]
    form.get_by_text("May sign reports").click()
    form.get_by_label("Reset the password to").fill("another password")
    press(page, "Save")
    see(page, "Someone else has just changed locum")
    assert all_rows(store)["users"] == before
    expect(form.get_by_role("checkbox", name="Active")).not_to_be_checked()

    form.get_by_text("May sign reports").click()
    press(page, "Save")
    see(page, "locum is changed")
    (locum,) = (user for user in accounts.users(store) if user.name == "locum")
    assert accounts.Rights.of(locum) == (False, True, False)
