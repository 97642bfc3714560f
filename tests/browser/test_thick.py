from playwright.sync_api import expect

from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.eyepiece import count_of
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from tests.browser.actions import (
    choose,
    go,
    open_other,
    press,
    second_tab,
    see,
    specimen_in,
    upload,
    verdict_key,
    visit,
)
from tests.support import FIRST, entry, eventually, waiting


def keys(page, typed):
    expect(page.get_by_role("button", name="Next field")).to_be_visible()
    for key in typed:
        page.keyboard.press(key)


def expect_pads(page, *counts):
    expect(page.locator(".pads b")).to_have_text(list(map(str, counts)))


def stored(store, specimen):
    count = count_of(entry(store, specimen).specimen)
    return count.presses if count else ""


def test_a_specimen_is_signed_by_the_counter_alone(page_of, store):
    page = page_of(FIRST)
    page.get_by_label("Accession number").fill("EYE-1")
    page.get_by_label("Patient identifier").fill("P-eye")
    page.get_by_label("White cells, thousand/µL").fill("6")
    press(page, "Register, and count at the eyepiece")
    keys(page, "pppgzwwn")
    expect_pads(page, 3, 0, 2, 1)
    page.reload()
    expect_pads(page, 3, 0, 2, 1)
    page.get_by_role("button", name="Gametocyte").click()
    page.get_by_role("button", name="White cell").dblclick()
    keys(page, "n" + "w" * 196 + "1" * 96)
    see(page, "Go on to 500 white cells")
    keys(page, "p")
    see(page, "Finish this field, then stop")
    expect_pads(page, 100, 1, 200, 2)
    press(page, "Finish the count")
    see(page, "Tick the stages that you saw")
    page.get_by_label("ring").check()
    press(page, "Finish the count")
    see(page, "3,000 parasites per µL")
    press(page, "Go to the result")
    choose(page, "Species", "falciparum")
    see(page, "Plasmodium falciparum: 3,000 parasites per µL")
    press(page, "Sign the report")
    see(page, "The report is signed")
    assert entry(store, specimen_in(page)).report.films["eyepiece"].stages_named == ["ring"]


def test_the_counter_loses_nothing_without_a_server_or_in_two_tabs(page_of, store):
    first, other = (
        registration.register(store, FIRST.name, name, "P") for name in ("EYE-2", "EYE-3")
    )
    page = page_of(FIRST, f"/counter?specimen={first}")
    page.route("**/presses?*", lambda route: route.abort())
    keys(page, "ppw")
    expect_pads(page, 2, 0, 1, 0)
    see(page, "your presses are kept here")
    expect(page.get_by_role("button", name="Finish the count")).to_be_disabled()
    page.reload()
    expect_pads(page, 2, 0, 1, 0)
    open_other(page, "EYE-3")
    expect_pads(page, 0, 0, 0, 0)
    keys(page, "g")
    tab = second_tab(page, f"/counter?specimen={first}")
    keys(tab, "n")
    page.unroute("**/presses?*")
    eventually(lambda: page.wait_for_timeout(50) or stored(store, other) == "g", 30)
    expect_pads(tab, 2, 0, 1, 1)
    eventually(lambda: stored(store, first) == "ppwf", 30)


def test_a_specimen_is_signed_from_photographs(page_of, store):
    specimen = registration.register(store, FIRST.name, "THICK-1", "P-thick")
    scene = ThickScene(objects={"leukocyte": 15, "ring": 3, "other": 30}, stain=1)
    page = page_of(FIRST, f"/analyse?specimen={specimen}")
    upload(page, *((f"{seed}.jpg", simulate_thick(scene, seed).jpeg()) for seed in range(2)))
    see(page, "30 of 1,250 white cells")
    see(page, "Thick film, ")
    go(page, "Review")
    see(page, "A first parasite must be confirmed alone")
    page.keyboard.press("g")
    expect(page.get_by_alt_text("Grad-CAM")).to_be_visible(timeout=120_000)
    expect(page.locator(".st-key-bars")).to_contain_text("White cell")
    verdict_key(page, "1")
    see(page, "1 confirmed")
    while left := waiting(store, specimen):
        see(page, f"{len(left)} to decide")
        expect(page.locator(f'figure[data-cell="{left[0].id}"]')).to_be_visible()
        press(page, "Confirm th")
        eventually(lambda: len(waiting(store, specimen)) < len(left), 30)
    visit(page, f"/result?specimen={specimen}")
    choose(page, "Species", "falciparum")
    confirmed = entry(store, specimen).result.films["thick"].parasitized
    assert 5 <= confirmed <= 8  # six were drawn, and every call was confirmed
    see(page, f"Plasmodium falciparum: {8000 * confirmed / 30:,.0f} parasites per µL")
    press(page, "Sign the report")
    see(page, "The report is signed")
    go(page, "Patient")
    density = f"{8000 * confirmed / 30:,.0f}"
    expect(page.get_by_role("cell", name=density, exact=True)).to_be_visible()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("parasites per µL")
