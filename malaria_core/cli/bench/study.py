"""Importing a whole study, and the pages of studies, the register and the month's figures."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from sqlalchemy import select

from malaria_core.cli.bench.analysis import Timing
from malaria_core.cli.bench.growth import FIELDS, timed
from malaria_core.cli.bench.large_store import fill_store
from malaria_core.cli.bench.samples import Samples
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens.description import SEXES
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, Study, now
from malaria_core.system.spreadsheet import csv_bytes

if TYPE_CHECKING:
    from playwright.sync_api import Locator

SLIDES = 200
_HOURS = (0, 12, 24, 48, 72)
_VISITS = 4
_TABLE, _PLOT = "td", ".js-plotly-plot"


def _described(number: int) -> tuple[str, str, str, int]:
    """The slide, its patient, their arm, and the hour."""
    patient, visit = divmod(number, len(_HOURS))
    return f"slide-{number + 1}", f"P{patient + 1}", "AB"[patient % 2], _HOURS[visit]


def whole_study(fields: Samples, scratch: Path, slides: int = SLIDES) -> Iterator[Timing]:
    """One command, with a manifest. The pictures repeat from slide to slide, but no file does."""
    folder = scratch / "study"
    pictures = [path.read_bytes() for path in fields.paths]
    rows = [_described(number) for number in range(slides)]
    for number, (slide, *_) in enumerate(rows):
        (folder / slide).mkdir(parents=True)
        for place in range(FIELDS):
            picture = pictures[(number + place) % len(pictures)]
            (folder / slide / f"{place}.jpg").write_bytes(picture + f"{slide} {place}".encode())
    (folder / "manifest.csv").write_bytes(csv_bytes(("slide", "patient", "arm", "hours"), rows))
    home = scratch / "study store"
    size = f"{slides} slides of {FIELDS} {fields.name}"
    yield timed(f"study --store: {size}", home, "study", folder, "--store")
    yield timed(
        "study --store: the same again, with nothing left", home, "study", folder, "--store"
    )


def record_pages(scratch: Path, specimens: int) -> Iterator[Timing]:
    """So many specimens in one month, and then the same as one study's slides."""
    from malaria_core.cli.bench.browser import chromium, in_menu, server, sign_in

    password = secrets.token_urlsafe()
    with closing(Store(scratch / f"a month of {specimens}")) as store:
        user = accounts.add_user(
            store, accounts.MACHINE, "bench", password, supervisor=True, may_sign=True
        )
        fill_store(store, user, specimens)
        _move_into_this_month(store)
        with server(store.home) as address, chromium() as browser:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            sign_in(page, address, "bench", password)

            def link(title: str) -> "Locator":
                return in_menu(page, title)

            def tab(title: str) -> "Locator":
                return page.get_by_role("tab", name=title)

            for title, last in (("Register", _TABLE), ("Monthly figures", _PLOT)):
                name = f"Page: {title}, {specimens:,} specimens in the month"
                yield from _visits(name, link, "My account", title, last)
            _make_into_a_study(store)
            name = f"Page: Studies, {specimens:,} slides"
            yield from _visits(name, link, "My account", "Studies", _TABLE)
            yield from _visits(f"{name}, clearance", tab, "Slides", "Clearance", _PLOT)


def _visits(
    name: str, control: Callable[[str], "Locator"], away: str, title: str, last: str
) -> Iterator[Timing]:
    """From the click until what the page draws `last` is there."""
    from malaria_core.cli.bench.browser import settle, wait_closely

    times = []
    for _ in range(_VISITS):
        page = (leaving := control(away)).page
        leaving.click()
        page.locator(last).first.wait_for(state="detached")
        settle(page)
        opening = control(title)
        page.wait_for_timeout(300)
        start = time.perf_counter()
        opening.dispatch_event("click")
        wait_closely(page.locator(last))
        settle(page)
        times.append(1000 * (time.perf_counter() - start))
    yield Timing(name, median(times[1:]), "ms")
    yield Timing(f"{name}: the first visit", times[0], "ms")


def _move_into_this_month(store: Store) -> None:
    today = now().astimezone()
    first = today.replace(day=1, hour=0, minute=0)
    with store.write() as session:
        specimens = session.scalars(select(Specimen)).all()
        for number, specimen in enumerate(specimens):
            specimen.taken_at = first + (today - first) * number / len(specimens)
            specimen.age_months = 7 * number % 900
            specimen.sex = SEXES[number % 2]
            specimen.ward = f"Ward {number % 9 + 1}"


def _make_into_a_study(store: Store) -> None:
    with store.write() as session:
        study = Study(name="Simulated")
        session.add(study)
        session.flush()
        for number, specimen in enumerate(session.scalars(select(Specimen))):
            specimen.study_id = study.id
            specimen.slide, specimen.patient, specimen.arm, specimen.hours = _described(number)
            specimen.model_tally = specimen.tally
