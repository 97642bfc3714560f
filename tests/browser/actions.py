import re

from playwright.sync_api import expect

from malaria_core.cli.bench import browser

MARKUP = "![x](/nowhere.png) <b>*y*"


def settle(page):
    """Also waits for a run that has been asked for and has not begun."""
    browser.wait_closely(page.locator("html:not([data-asking]) .footer"))
    browser.settle(page)


def visit(page, path):
    page.goto(path)
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    settle(page)


def verdict_key(page, key):
    """A cell takes no key until it has been on screen for a moment."""
    expect(page.get_by_role("button", name="Unsure S")).to_be_enabled()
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


def open_other(page, accession):
    page.get_by_role("combobox", name="Specimen").click()
    page.get_by_role("combobox", name="Specimen").fill(accession)
    page.get_by_role("option", name=accession).click()
    expect(page.locator(".banner")).to_contain_text(accession)
    settle(page)


def go(page, name):
    """By the menu, which keeps the tab's session."""
    settle(page)
    browser.in_menu(page, name).click()
    expect(page.locator(".st-key-tab_open")).to_have_text(name)
    settle(page)


def show_field(page, number):
    page.get_by_role("button", name=f"Field {number}", exact=True).click()
    see(page, f"Field {number} of")


def second_tab(page, path):
    tab = page.context.new_page()
    visit(tab, path)
    return tab
