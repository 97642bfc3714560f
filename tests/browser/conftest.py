import pytest
from playwright.sync_api import expect

from malaria_core.cli.bench.browser import chromium, find_chromium, server
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.settings import change_settings
from malaria_core.store.database import Store
from malaria_core.ui.context import COOKIE
from tests.browser.actions import visit
from tests.support import BOSS, FIRST, SECOND, THIRD

PASSWORD = "a test's password"
# A click can miss what is in an expander that is still opening.
NO_SLIDING = """{
  const { animate } = Element.prototype;
  Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };
}"""
# Streamlit looks idle from a press until the server begins. That moment is marked for `settle`.
MARK_ASKING = """{
  const holds = new Set();
  const mark = () => document.documentElement.toggleAttribute("data-asking", holds.size > 0);
  function hold(longest) {
    const release = () => mark(holds.delete(release));
    mark(holds.add(release));
    setTimeout(release, longest);
    return release;
  }
  for (const type of ["click", "keydown", "change"]) addEventListener(type, () => hold(30), true);
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (message) {
    const release = hold(2000);
    this.addEventListener("message", () => setTimeout(release, 30), { once: true });
    send.call(this, message);
  };
}"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        pytest.skip("needs Chromium, on PATH or named by MALARIA_CHROMIUM")
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    opened = Store(tmp_path_factory.mktemp("served"))
    for user in (BOSS, FIRST, SECOND, THIRD):
        accounts.add_user(
            opened,
            accounts.MACHINE,
            user.name,
            PASSWORD,
            supervisor=user.supervisor,
            may_sign=user.may_sign,
        )
    change_settings(opened, BOSS, "tests", second_read_share=0)
    yield opened
    opened.close()


@pytest.fixture(scope="package")
def address(browser, store):
    with server(store.home) as served:
        yield served


@pytest.fixture
def new_page(browser):
    """Opens pages, each with its own cookies. None may fail or ask for an outside address."""
    contexts, faults = [], []

    def opened(base_url, **device):
        options = {"viewport": {"width": 1366, "height": 768}, "reduced_motion": "reduce"} | device
        contexts.append(browser.new_context(base_url=base_url, ignore_https_errors=True, **options))
        contexts[-1].add_init_script(NO_SLIDING + MARK_ASKING)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith((base_url, "data:", "blob:")) or faults.append(request.url)
            ),
        )
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page_of(new_page, address, store):
    """Gives a user's own browser, signed in and showing a page."""

    def signed_in(user, path="/", **device):
        page = new_page(address, **device)
        token = accounts.sign_in(store, user.name, PASSWORD)
        page.context.add_cookies([{"name": COOKIE, "value": token, "url": address}])
        visit(page, path)
        return page

    return signed_in
