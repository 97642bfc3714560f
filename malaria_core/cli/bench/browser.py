"""A real server and a real browser, for timing and for testing the dashboard."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.errors import MalariaError
from malaria_core.ui.server.network import answers

IDLE = 'body:not([data-unanswered]) [data-test-script-state="notRunning"]'
_LOOK_MS = 40
_CLOSE_WATCH_SECONDS = 5


def find_chromium() -> str | None:
    """The path of the browser, if one is installed."""
    names = ("chromium", "chromium-browser", "google-chrome", "chromium-headless-shell")
    return os.environ.get("MALARIA_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser, with a simulated camera."""
    with sync_playwright() as playwright:
        fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        yield playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic", *fake_camera]
        )


@contextmanager
def server(
    home: Path,
    command: str = "serve",
    *,
    url: str | None = None,
    host: str = "127.0.0.1",
    program: Sequence[str] = COMMAND,
) -> Iterator[str]:
    """Yields the dashboard's address."""
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = (host, spare.getsockname()[1])
    environment = os.environ | {"MALARIA_HOME": str(home), "MALARIA_DATABASE_URL": url or ""}
    arguments = [command, f"--port={address[1]}", "--no-browser"]
    arguments += [] if host == "127.0.0.1" else [f"--host={host}"]
    with subprocess.Popen([*program, *arguments], env=environment) as process:
        try:
            while not answers(*address):
                if process.poll() is not None:
                    raise MalariaError("The dashboard's server did not start.")
                time.sleep(0.05)
            yield f"http{'' if host == '127.0.0.1' else 's'}://{host}:{address[1]}"
        finally:
            process.terminate()


def wait_closely(wanted: Locator) -> None:
    """Playwright's own wait soon looks only twice a second, which would add to every timing."""
    deadline = time.monotonic() + _CLOSE_WATCH_SECONDS
    while not wanted.first.is_visible():
        if time.monotonic() > deadline:
            wanted.first.wait_for()
        wanted.page.wait_for_timeout(_LOOK_MS)


def settle(page: Page) -> None:
    """Wait until the page is drawn, its script has ended, and its last verdict is answered."""
    wait_closely(page.locator(".footer"))
    wait_closely(page.locator(IDLE))


def in_menu(page: Page, title: str) -> Locator:
    """The link to a page, after opening whichever menu holds it."""
    settle(page)
    link = page.get_by_role("link", name=title, exact=True)
    if (phones_menu := page.get_by_test_id("stExpandSidebarButton")).is_visible():
        phones_menu.click()
        return page.get_by_test_id("stSidebar").locator(link)
    if link.is_visible():
        return link
    entries = page.get_by_role("menuitem")
    entry = page.get_by_role("menuitem", name=title, exact=True)
    for group in page.get_by_test_id("stTopNavSection").filter(visible=True).all():
        group.click()
        entries.first.wait_for()
        if entry.count():
            break
        page.keyboard.press("Escape")
        entries.first.wait_for(state="detached")
    return entry


def sign_in(page: Page, address: str, name: str, password: str) -> None:
    """Sign in through the form, and wait for the first page."""
    page.goto(f"{address}/sign-in")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button").click()
    settle(page)
