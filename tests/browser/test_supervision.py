"""The Models and Records pages, background analysis, the network, and outside hosts."""

import os
import sys

import psutil
import pytest
from playwright.sync_api import expect

from malaria_core.cli.bench.browser import server, sign_in
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.store.database import Store
from malaria_core.system.paths import APP_ROOT
from tests.browser.actions import go, press, see, upload, visit
from tests.browser.conftest import PASSWORD
from tests.saved_forms import lossless_forms
from tests.support import (
    BOSS,
    FIRST,
    encoded,
    entry,
    eventually,
    malaria,
    offer,
    signed_specimen,
    specimen_with,
)

# The other browser tests run on SQLite.
OTHER_ENGINE = "postgresql" if os.environ.get("MALARIA_TEST_POSTGRESQL") else "sqlite"
# Runs the command, and writes down each address that it looks up or sends to, and what it imports.
WATCHED = """
import sys
log = open(sys.argv.pop(1), "a", buffering=1)
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        print("host", arguments[1][0], file=log)
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        print("host", arguments[0], file=log)
    elif event == "import":
        print("import", arguments[0], file=log)
sys.addaudithook(watch)
from malaria_core.cli import main
main()
"""


def open_page(page, name):
    """By the menu, which is much quicker than loading the dashboard again."""
    go(page, name)
    assert page.get_by_test_id("stException").count() == 0


def open_tab(page, name, content):
    page.get_by_role("tab", name=name).click()
    see(page, content)
    assert page.get_by_test_id("stException").count() == 0


@pytest.mark.parametrize("new_database", [OTHER_ENGINE], indirect=True)
def test_every_page_stays_on_this_machine_and_needs_no_tensorflow(
    new_page, new_database, tmp_path, film
):
    """The browser's side is checked by `new_page`."""
    store, log = Store(tmp_path / "own", new_database()), tmp_path / "watched"
    accounts.add_user(store, accounts.MACHINE, "boss", PASSWORD, supervisor=True)
    signed_specimen(store, uninfected=500, ring=2)
    with server(
        store.home, url=store.url, program=[sys.executable, "-c", WATCHED, str(log)]
    ) as address:
        page = new_page(address)
        sign_in(page, address, "boss", PASSWORD)
        open_page(page, "Analyse")
        upload(page, ("field.jpg", film.jpeg()))
        see(page, "Provisional")
        page.set_viewport_size({"width": 390, "height": 800})  # a phone's menu lists every page
        visit(page, "/result?specimen=1")
        names = page.get_by_role("navigation").get_by_role("link").all_text_contents()
        files = {path.stem for path in (APP_ROOT / "pages").glob("*.py")}
        assert len(names) == len(files - {"welcome"})  # which is the demo's
        page.set_viewport_size({"width": 1366, "height": 768})
        expect(page.get_by_test_id("stTopNavSection").first).to_be_visible()
        for name in (*names, "Models"):
            open_page(page, name.strip())
        open_tab(page, "This laboratory's model", "In use: the shipped model")
        press(page, "Learn from our reviews")
        see(page, "The fully reviewed specimens hold 2")
        (process,) = (p for p in psutil.Process().children() if str(log) in p.cmdline())
        peers = {one.raddr.ip for one in process.net_connections() if one.raddr}
    lines = {tuple(line.split()) for line in log.read_text().splitlines()}
    assert (
        {"127.0.0.1"}
        <= peers | {name for kind, name in lines if kind == "host"}
        <= {"127.0.0.1", "localhost", "::1"}
    )
    assert ("import", "plotly") in lines
    assert not lines & {("import", "tensorflow"), ("import", "keras")}


def test_the_models_page_answers_and_shows_its_evidence(page_of, film):
    page = page_of(BOSS, "/models")
    see(page, "the one to trust: Shipped model")
    plot = page.locator(".js-plotly-plot").first
    expect(plot).to_contain_text("LeNet-5")
    before = plot.text_content()
    page.get_by_role("slider").press("End")
    expect(plot).not_to_have_text(before)
    open_tab(page, "Ready-cut cells", "are not comparable with ours")
    open_tab(page, "Curves", "Accuracy against latency")
    open_tab(page, "Stages", "split by runs of fields")
    open_tab(page, "Ablations", "Split by cell, not by patient")
    open_tab(page, "One cell", "Not stored")
    number, ring = next((n, t) for n, t in enumerate(film.objects, 1) if t.label == "ring")
    masked = film.pixels * (film.instances == number)[..., None]
    upload(page, ("a.png", encoded(masked[ring.y - 36 : ring.y + 36, ring.x - 36 : ring.x + 36])))
    expect(page.get_by_role("row").filter(has_text="%")).to_have_count(4)


def test_the_galleries_show_mistakes_with_their_grad_cam(page_of, data):
    page = page_of(BOSS, "/models")
    open_tab(page, "Mistakes", "Show the mistakes of")
    page.get_by_text("Shuaibu's CNN", exact=True).last.click()
    expect(page.get_by_alt_text("Grad-CAM")).to_have_count(16, timeout=120_000)


def test_a_supervisor_promotes_and_rolls_back(page_of, store, model):
    name, page = offer(store, model), page_of(BOSS, "/models")
    open_tab(page, "This laboratory's model", "In use: the shipped model")
    for button, outcome in (("Promote", f"In use: {name}"), ("Roll back", "In use: the shipped")):
        page.get_by_label("Reason for a promotion").fill("A trial")
        press(page, button)
        see(page, outcome)


def test_no_page_names_an_erased_patient(page_of, store):
    specimen_id = specimen_with(store, "<i>gone", uninfected=9)
    page = page_of(BOSS, f"/result?specimen={specimen_id}")
    see(page, "<i>gone")
    erase_patient(store, BOSS, "<i>gone", "Asked for")
    for name in ("Analyse", "Review", "Species", "Result", "Patient", "Decision log", "Quality"):
        open_page(page, name)
        expect(page.get_by_text("gone")).to_have_count(0)


def test_saved_forms_are_analysed_though_the_tab_is_closed(page_of, store, film, tmp_path):
    """The tests of imaging have every form. These few differ in how they travel."""
    forms = lossless_forms(film.pixels)
    names = ("clean.png", "frottis é 1.BMP", "no extension", "planar.tif", "slide.zip")
    for name in names:
        (tmp_path / name).write_bytes(forms[name])
    specimen_id = registration.register(store, "first", "closed tab")
    page = page_of(FIRST, f"/analyse?specimen={specimen_id}")
    page.locator("input[type=file]").set_input_files([tmp_path / name for name in names])
    see(page, "pictures arrived")
    page.close()
    eventually(lambda: not entry(store, specimen_id).result.waiting)
    with store.read() as session:
        found = [
            [(cell.x, cell.y, cell.prediction.label) for cell in cells_of(session, field)]
            for field in fields_of(session, specimen_id)
        ]
    assert found == [found[0]] * len(names)


def test_the_network_is_not_served_without_an_account():
    refused = malaria("serve", "--host=127.0.0.2", "--no-browser")
    assert (refused.returncode, "needs an account" in refused.stderr) == (2, True)
