import pytest
from playwright.sync_api import expect

from malaria_core.cli.bench.browser import server
from malaria_core.laboratory.worklist import State
from tests.browser.actions import press, see, upload, verdict_key, visit
from tests.support import encoded

FILLED = {
    "Analyse": "red cells",
    "Result": "Report, version 1",
    "Patient": "Days since the first specimen",
    "Blind reads": "Fields opened",
    "Decision log": "Entries:",
    "Quality": "κ on presence",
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
        with server(real_home, "demo") as address:
            yield address
    assert list(real_home.iterdir()) == []


def test_the_demo_fills_every_page(new_page, demo):
    page = new_page(demo)
    visit(page, "/")
    for state in set(State) - {State.ANALYSING}:
        expect(page.get_by_role("cell", name=state, exact=True).first).to_be_attached()
    for result in ("20,000 parasites per µL", "No malaria parasites seen in 100 fields"):
        expect(page.get_by_role("cell", name=result).first).to_be_attached()
    page.get_by_role("cell", name="Possible alert").click()
    see(page, "to decide")
    visit(page, "/result?specimen=1")
    # A tablet's width for the page, in a window that is wide enough to show every link.
    page.add_style_tag(content='[data-testid="stMain"] { max-width: 768px; }')
    for title, content in FILLED.items():
        page.get_by_role("link", name=title, exact=True).click()
        see(page, content)
        assert page.get_by_test_id("stException").count() == 0
        assert page.get_by_test_id("stMain").evaluate(
            "main => main.scrollWidth <= main.clientWidth"
        )


def test_no_verdict_needs_scrolling(new_page, demo):
    page = new_page(demo)
    visit(page, "/review?specimen=10")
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
    see(page, "A person should look: the model calls it a parasite")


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
    expect(page.get_by_role("link", name="Users")).to_be_visible()
    assert page.locator(".footer").inner_text() == footer
