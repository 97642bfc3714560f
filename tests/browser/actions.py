import re

from playwright.sync_api import expect

from malaria_core.cli.bench.browser import settle

MARKUP = "![x](/nowhere.png) <b>*y*"


def visit(page, path):
    page.goto(path)
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    settle(page)


def verdict_key(page, key):
    """A cell's text is drawn a moment before its buttons, which hold the keys."""
    expect(page.get_by_role("button", name="Unsure")).to_be_visible()
    page.wait_for_timeout(300)
    page.keyboard.press(key)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, *files):
    payloads = [
        {"name": name, "mimeType": "image/jpeg", "buffer": content} for name, content in files
    ]
    page.locator("input[type=file]").set_input_files(payloads)


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value


def specimen_in(page):
    return int(re.search(r"specimen=(\d+)", page.url)[1])
