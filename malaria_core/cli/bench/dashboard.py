"""The dashboard's speed in a browser, on a large store."""

import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from malaria_core.cli.bench.analysis import Timing
from malaria_core.cli.bench.browser import chromium, in_menu, server, settle, sign_in, wait_closely
from malaria_core.cli.bench.large_store import fill_store
from malaria_core.cli.bench.samples import Samples
from malaria_core.laboratory.admin import accounts
from malaria_core.store.database import Store

# What each page draws last.
_PAGES = {
    "Analyse": "svg polygon",
    "Review": ".js-plotly-plot",
    "Species": "text=Go to the result",
    "Result": "text=Void this specimen",
    "Patient": ".js-plotly-plot",
    "Blind reads": "text=No specimen waits",
    "Decision log": "text=Download CSV",
    "Quality": "text=Second reads:",
    "Models": "text=Test fields, separated",
    "Records": "text=List what would be erased",
    "My account": "text=Sign out",
    "Settings": "text=Save the settings",
    "Users": "text=Reset the password to",
    "Worklist": "text=Press a specimen",
}
# From the key's own time stamp to the first frame that holds the next cell's picture.
_WATCH_NEXT_CELL = """(cell) => {
  const caption = () => cell.querySelector("[role=alert]").textContent;
  const before = caption();
  window.nextCell = new Promise((resolve) => addEventListener("keydown", (event) => {
    const check = () => cell.querySelector("img").complete && caption() !== before
      ? resolve(performance.now() - event.timeStamp) : requestAnimationFrame(check);
    check();
  }, { once: true, capture: true }));
}"""


def dashboard(fields: Samples, scratch: Path, specimens: int) -> Iterator[Timing]:
    """Time each page, a key press in the review, and an upload."""
    store = Store(scratch / f"{specimens} specimens")
    password = secrets.token_urlsafe()
    user = accounts.add_user(
        store, accounts.MACHINE, "bench", password, supervisor=True, may_sign=True
    )
    waiting, cells = fill_store(store, user, specimens)
    store.close()
    yield Timing(f"A store of {specimens:,} simulated specimens", cells / 1e6, "million cells")
    yield Timing("demo, to its first screen", _demo_start(scratch), "s")
    start = time.perf_counter()
    with server(store.home) as address, chromium() as browser:
        yield Timing("serve, and a browser, to start", time.perf_counter() - start, "s")
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        sign_in(page, address, "bench", password)
        page.goto(f"{address}/review?specimen={waiting}")
        page.get_by_text("Show where the model looked").click()
        page.get_by_alt_text("Grad-CAM").wait_for(timeout=120_000)
        page.get_by_text("Show where the model looked").click()
        visits = np.array([[_open(page, name) for name in _PAGES] for _ in range(4)])
        for name, times in zip(_PAGES, visits.T, strict=True):
            yield Timing(f"Page: {name}", float(np.median(times[1:])), "ms")
        yield Timing("Slowest first visit to a page", float(visits[0].max()), "ms")
        page.goto(f"{address}/review?specimen={waiting}&view=single")
        presses = [_next_cell(page) for _ in range(41)][1:]
        yield Timing("Key press to the next cell: median", float(np.median(presses)), "ms")
        yield Timing("Key press to the next cell: 9 in 10", float(np.percentile(presses, 90)), "ms")
        yield Timing(
            f"{fields.name}: upload to outlines",
            _upload(page, address, fields) / len(fields.paths),
            "ms each",
        )


def _demo_start(scratch: Path) -> float:
    """With a browser that is open already."""
    with chromium() as browser:
        page = browser.new_page()
        start = time.perf_counter()
        with server(scratch / "unused", "demo") as address:
            page.goto(address)
            wait_closely(page.locator(".st-key-start button"))
            return time.perf_counter() - start


def _open(page: Page, name: str) -> float:
    link = in_menu(page, name)
    page.wait_for_timeout(300)
    start = time.perf_counter()
    link.dispatch_event("click")
    wait_closely(page.locator(_PAGES[name]))
    settle(page)
    return 1000 * (time.perf_counter() - start)


def _next_cell(page: Page) -> float:
    page.locator(".js-plotly-plot").first.wait_for()
    settle(page)
    page.locator(".keys button:enabled").first.wait_for()
    page.wait_for_timeout(400)
    page.locator(".cell").evaluate(_WATCH_NEXT_CELL)
    page.keyboard.press("1")
    return page.evaluate("window.nextCell")


def _upload(page: Page, address: str, fields: Samples) -> float:
    page.goto(f"{address}/analyse")
    page.get_by_text("Drop in photographs").wait_for()
    start = time.perf_counter()
    page.locator("input[type=file]").set_input_files(fields.paths)
    # The first field is outlined while the others still wait.
    page.get_by_text("arrived.").wait_for(timeout=120_000)
    page.locator("svg polygon").first.wait_for(timeout=120_000)
    page.get_by_text("still to be analysed").first.wait_for(state="detached", timeout=120_000)
    return 1000 * (time.perf_counter() - start)
