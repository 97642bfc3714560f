import re

import pytest
from playwright.sync_api import expect

from malaria_core.cli.bench.browser import server
from malaria_core.laboratory.worklist import State
from tests.browser.actions import (
    choose,
    download,
    go,
    press,
    see,
    settle,
    upload,
    verdict_key,
    visit,
)
from tests.support import encoded

FILLED = {
    "Analyse": "red cells",
    "Result": "Report, version 1",
    "Patient": "Day 3:",
    "Register": "SIMULATED-",
    "Studies": "Slides: 6.",
    "Monthly figures": "Month",
    "Blind reads": "Fields opened",
    "Decision log": "Download CSV",
    "Quality": "Agreement on whether",
    "Models": "the one to trust",
    "Records": "Erase a patient",
    "Settings": "validation fields",
    "Users": "Add the user",
    "My account": "The demo has no sign-in",
}
SCREENS = {"laptop": (1366, 650), "tablet": (768, 1024), "tablet on its side": (1024, 700)}


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    real_home = tmp_path_factory.mktemp("real")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MALARIA_DATA", raising=False)
        patch.setenv("TMPDIR", str(real_home))
        with server(real_home, "demo") as address:
            yield address
    assert list(real_home.iterdir()) == []


def open_worklist(page):
    visit(page, "/worklist")
    expect(page.get_by_text("still adding its specimens")).to_have_count(0, timeout=180_000)


def test_the_tour_leads_from_the_first_screen_to_a_signed_report_and_a_trend(new_page, demo):
    page = new_page(demo)
    visit(page, "/")
    expect(page.get_by_role("heading", name="Malaria Smear Review")).to_be_in_viewport()
    press(page, "Start here")
    see(page, "Tour, step 1 of 5")
    see(page, re.compile("Field . of 8"))
    press(page, "Review ")
    see(page, "Tour, step 2 of 5")
    page.reload()
    while not page.get_by_text("The review is complete.").count():
        blue = page.locator(".keys .primary:enabled")
        expect(blue.or_(page.get_by_text("The review is complete."))).to_be_visible()
        if blue.count():
            left = page.get_by_text("to decide ·").inner_text()
            blue.click()
            expect(page.get_by_text("to decide ·")).not_to_have_text(left)
            settle(page)
    press(page, "Go to the result")
    see(page, "Tour, step 3 of 5")
    choose(page, "Species", "falciparum")
    see(page, "Plasmodium falciparum")
    press(page, "Sign the report")
    see(page, "Tour, step 4 of 5")
    assert download(page, "PDF").path().read_bytes().startswith(b"%PDF")
    open_worklist(page)
    page.go_back()
    press(page, "See the patient's trend")
    see(page, "Tour, step 5 of 5")
    results = page.get_by_role("cell", name="Plasmodium falciparum: parasitaemia")
    expect(results).to_have_count(4)
    shares = [float(text.split()[-1].rstrip("%")) for text in results.all_inner_texts()]
    assert shares == sorted(shares, reverse=True) and shares[0] > 10 * shares[-1] > 0
    press(page, "End the tour")
    see(page, "Press a specimen")
    expect(page.get_by_text("Tour, step")).to_have_count(0)


def test_a_saved_sample_can_be_dropped_in(new_page, demo):
    page = new_page(demo)
    visit(page, "/")
    saved = download(page, "Save")
    go(page, "Analyse")
    upload(page, (saved.suggested_filename, saved.path().read_bytes()))
    see(page, re.compile("Field . of 3"))
    see(page, re.compile("Thin film, .* Simulated film"))


def test_the_demo_fills_every_page(new_page, demo):
    page = new_page(demo)
    open_worklist(page)
    for state in set(State) - {State.ANALYSING}:
        expect(page.get_by_role("cell", name=state, exact=True).first).to_be_attached()
    for result in ("20,000 parasites per µL", "No malaria parasites seen in 100 fields"):
        expect(page.get_by_role("cell", name=result).first).to_be_attached()
    page.get_by_role("cell", name="would raise an alert").first.click()
    see(page, "to decide ·")
    go(page, "Worklist")
    page.get_by_role("cell", name="SIMULATED-01").click()
    see(page, "Report, version 1")
    page.set_viewport_size({"width": 800, "height": 1024})
    for title, content in FILLED.items():
        go(page, title)
        see(page, content)
        assert page.get_by_test_id("stException").count() == 0
        assert page.get_by_test_id("stMain").evaluate(
            "main => main.scrollWidth <= main.clientWidth"
        )


def test_no_verdict_needs_scrolling(new_page, demo):
    page = new_page(demo)
    open_worklist(page)
    page.get_by_role("cell", name="SIMULATED-12").click()
    for last in ("Unsure", "Confirm these"):
        for width, height in SCREENS.values():
            page.set_viewport_size({"width": width, "height": height})
            button = page.get_by_role("button", name=last)
            expect(button).to_be_in_viewport(ratio=1)
            box = button.bounding_box()
            assert box["y"] + box["height"] <= page.locator(".footer").bounding_box()["y"]
        verdict_key(page, "1")


def test_single_cells_are_classified(new_page, demo, film):
    page, ring = new_page(demo), film.objects[0]
    visit(page, "/analyse")
    page.get_by_role("tab", name="Single cells").click()
    see(page, "They are not stored")
    upload(
        page,
        ("cell.png", encoded(film.pixels[ring.y - 42 : ring.y + 42, ring.x - 42 : ring.x + 42])),
    )
    see(page, "A person should look. The model calls it a parasite")


def test_adding_a_supervisor_leaves_the_demo_its_navigation(new_page, demo):
    page = new_page(demo)
    visit(page, "/users")
    footer = page.locator(".footer").inner_text()
    page.get_by_label("New user's name").fill("Aaron")  # before every other name
    page.get_by_label("First password").fill("a first password")
    page.get_by_test_id("stForm").first.get_by_text("Supervisor").click()
    press(page, "Add the user")
    see(page, "The user is added")
    visit(page, "/")
    go(page, "Users")
    assert page.locator(".footer").inner_text() == footer
