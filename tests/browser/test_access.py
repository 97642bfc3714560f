"""Nothing can be reached signed out, or in the wrong role."""

from playwright.sync_api import expect

from malaria_core.cli.bench.browser import server
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.system.paths import APP_ROOT
from tests.browser.actions import download, go, press, see, settle, verdict_key, visit
from tests.browser.conftest import PASSWORD
from tests.support import BOSS, FIRST, SECOND, signed_specimen, specimen_with, tally

PAGES = ["", *(path.stem for path in (APP_ROOT / "pages").glob("*.py"))]
OPENS_SOCKET = """address => new Promise((resolve) => Object.assign(
  new WebSocket(address.replace("http", "ws") + "/_stcore/stream"),
  { onopen: () => resolve(true), onerror: () => resolve(false) }))"""


def test_every_page_leads_to_the_sign_in(new_page, address):
    page = new_page(address)
    for name in PAGES:
        page.goto(f"/{name}")
        assert page.url == f"{address}/sign-in"
    assert not page.evaluate(OPENS_SOCKET, address)


def test_pictures_and_downloads_need_a_sign_in(page_of, new_page, address, store):
    specimen_id = signed_specimen(store, uninfected=500)
    with store.read() as session:
        picture = f"/field/{fields_of(session, specimen_id)[0].id}"
    page, stranger = page_of(FIRST), new_page(address)
    assert page.evaluate(OPENS_SOCKET, address)
    visit(page, f"/result?specimen={specimen_id}")
    addresses = [picture, *(download(page, name).url for name in ("PDF", "CSV", "JSON", "FHIR"))]
    assert [page.request.get(url).status for url in addresses] == [200] * 5
    visit(page, "/log")
    addresses.append(download(page, "Download CSV").url)
    assert [stranger.request.get(url).status for url in addresses] == [401] * 6
    visit(page, "/account")
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    assert page.request.get(picture).status == 401


def test_another_sites_requests_are_refused(page_of):
    page = page_of(FIRST)
    assert page.request.get("/signed-in").status == 204
    assert page.request.get("/signed-in", headers={"Origin": "http://localhost:1"}).status == 403
    assert page.request.get("/signed-in", headers={"Host": "other.test"}).status == 400


SUPERVISORS_PAGES = {
    "quality": "Backlog",
    "models": "one to trust",
    "records": "Erase a patient",
    "settings": "Save the settings",
    "users": "Add the user",
}


def test_supervisors_pages_are_theirs_alone(page_of):
    boss, microscopist = page_of(BOSS), page_of(FIRST)
    for name, content in SUPERVISORS_PAGES.items():
        go(boss, name.title())
        see(boss, content)
        visit(microscopist, f"/{name}")
        see(microscopist, "This page is for supervisors")
        expect(microscopist.get_by_text(content)).to_have_count(0)


def test_only_a_signer_is_offered_signing(page_of, store):
    page = page_of(SECOND)
    visit(page, f"/result?specimen={specimen_with(store, uninfected=500)}")
    see(page, "may not sign")
    expect(page.get_by_role("button", name="Sign the report")).to_be_disabled()


def test_an_open_page_stops_working_when_its_sign_in_ends(page_of, store):
    leaver = accounts.add_user(store, accounts.MACHINE, "leaver", PASSWORD)
    specimen_id, page = specimen_with(store, uninfected=20, ring=1), page_of(leaver)
    visit(page, f"/review?specimen={specimen_id}")
    see(page, "confirmed alone")
    accounts.change_user(store, BOSS, "leaver", supervisor=False, may_sign=False, active=False)
    verdict_key(page, "1")
    page.wait_for_url("**/sign-in")
    assert tally(store, specimen_id).undecided == 1


def test_a_temporary_password_opens_only_the_page_that_changes_it(page_of, store):
    page = page_of(accounts.add_user(store, BOSS, "newcomer", PASSWORD))
    visit(page, "/log")
    see(page, "Choose a password of your own")
    assert page.request.get("/field/1").status == 401


def test_a_new_store_asks_for_its_first_supervisor_once(new_page, tmp_path):
    with server(tmp_path / "new") as address:
        page = new_page(address)
        page.goto("/")
        for label, text in (("User name", "lead"), ("Password", PASSWORD), ("Once more", PASSWORD)):
            page.get_by_label(label).fill(text)
        press(page, "Make the first supervisor")
        settle(page)
        go(page, "Users")
        assert "first supervisor" not in page.request.get("/sign-in").text()
