"""The Models page: a fair first line, and actions that land on the model that was shown."""

from playwright.sync_api import expect

from tests.browser.actions import press, see, visit
from tests.support import BOSS, offer


def test_a_reason_serves_one_action(page_of, store, model):
    name = offer(store, model, "without-bbbc041")
    page = page_of(BOSS)
    visit(page, "/models")
    see(page, "The shipped model had more data")
    page.get_by_role("tab", name="This laboratory's model").click()
    reason = page.get_by_label("Reason for a promotion")
    reason.fill("A trial")
    press(page, "Promote")
    see(page, f"In use: {name}")
    expect(reason).to_have_value("")
    press(page, "Roll back")
    see(page, "Give a reason")
    reason.fill("The trial is over")
    press(page, "Roll back")
    see(page, "In use: the shipped model")
