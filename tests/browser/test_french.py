"""The pages in French, in Chromium against a server of their own."""

import re
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from malaria_core.cli.bench.browser import server
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.studies.manifest import Described
from malaria_core.language.extraction import ROOT
from malaria_core.store.database import Store
from tests.browser.actions import choose, download, press, settle, visit
from tests.browser.conftest import PASSWORD
from tests.language.french import not_french, plain
from tests.support import (
    BOSS,
    FIRST,
    agree_with_model,
    correct,
    count_at_eyepiece,
    entry,
    set_settings,
    signed_specimen,
    specimen_with,
    study_with,
    thick_specimen,
)

# What a person can read on a page, also inside its components.
READABLE = """() => {
  const texts = [];
  const unread = `style, script, noscript, [data-testid=stIconMaterial], #js-plotly-tester,
    [id^=react-aria-description], .xtick, .ytick, [data-testid=stFileUploaderDropzoneInstructions]`;
  const read = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return texts.push(node.data);
    if (node.matches?.(unread)) return;
    if (node.placeholder) texts.push(node.placeholder);
    [...node.childNodes, ...(node.shadowRoot?.childNodes ?? [])].forEach(read);
  };
  read(document.body);
  return texts.join("\\n");
}"""
MOVE = """(path) => new Promise((begun) => {
  new MutationObserver(begun).observe(document.body, {
    subtree: true, attributeFilter: ["data-test-script-state"],
  });
  history.pushState({}, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}).then(() => {})"""
NAMES = (
    *(BOSS.name, FIRST.name, "A test", "a slip", "field.png", "test-model", "Africa/Kinshasa"),
    *("English", "Français", "Malaria Smear Review", "min", "mm", "AlexNet", "Xception"),
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(Store(tmp_path_factory.mktemp("french"))) as opened:
        for user in (BOSS, FIRST):
            rights = {"supervisor": user.supervisor, "may_sign": True}
            accounts.add_user(opened, accounts.MACHINE, user.name, PASSWORD, **rights)
        set_settings(
            opened, laboratory="Laboratoire", time_zone="Africa/Kinshasa", second_read_share=0
        )
        yield opened


@pytest.fixture(scope="module")
def address(browser, store):
    with server(store.home) as served:
        yield served


@pytest.fixture
def french_page(page_of, store):
    def opened(path):
        boss = next(user for user in accounts.users(store) if user.name == BOSS.name)
        accounts.choose_language(store, boss, "fr")
        return page_of(BOSS, path)

    return opened


def see(page, text):
    pattern = r"\s".join(map(re.escape, text.replace("'", "’").split()))
    expect(page.get_by_text(re.compile(pattern)).first).to_be_visible()
    settle(page)


def azerty(page, key, code):
    """Playwright's own keyboard is American."""
    session = page.context.new_cdp_session(page)
    for kind in ("keyDown", "keyUp"):
        session.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "code": code})


def move_to(page, path):
    """As the browser's Back button does, which is quicker than loading the page afresh."""
    page.evaluate(MOVE, path)
    settle(page)


def test_a_specimen_is_signed_in_french(new_page, address, store):
    specimen_id = specimen_with(store, "P-1.5", "FR-1", trophozoite=1, uninfected=1249)
    correct(store, specimen_id, taken_at=datetime(2025, 1, 31, 23, 30, tzinfo=UTC))
    page = new_page(address)
    page.goto("/sign-in")
    page.get_by_role("link", name="Français").click()
    page.get_by_label("Nom d’utilisateur").fill(FIRST.name)
    page.get_by_label("Mot de passe").fill("pas le bon")
    press(page, "Se connecter")
    expect(page.get_by_role("alert")).to_contain_text("le mot de passe est incorrect")
    expect(page.get_by_text("modèle de langage")).to_be_visible()
    page.get_by_label("Mot de passe").fill(PASSWORD)
    press(page, "Se connecter")
    see(page, "Provisoire : 0 % à 0,08 %")

    visit(page, f"/review?specimen={specimen_id}")
    see(page, "Prélevé le 01/02/2025 00:30")
    expect(page.get_by_role("button", name="Incertain S")).to_be_enabled()
    azerty(page, "&", "Digit1")
    see(page, "La vérification est terminée.")

    visit(page, f"/result?specimen={specimen_id}")
    see(page, "Indiquez l'espèce")
    choose(page, "Espèce", "falciparum")
    see(page, "Plasmodium falciparum : parasitémie 0,08 %")
    press(page, "Signer le compte rendu")
    see(page, "Le compte rendu est signé et verrouillé.")
    press(page, "Ouvrir une rectification")
    see(page, "Indiquez un motif.")
    text = plain(PdfReader(download(page, "PDF").path()).pages[0].extract_text())
    assert "4 000 parasites par µL" in text and "Patient P-1.5" in text and "anneau 1" in text
    assert not_french(text, "UTC+0100", *NAMES) == []
    assert entry(store, specimen_id).report.headline == "Plasmodium falciparum: parasitaemia 0.08%"

    visit(page, "/account")
    page.get_by_role("radio", name="English").click()
    expect(page.get_by_text("Current password")).to_be_visible()
    visit(page, f"/result?specimen={specimen_id}")
    expect(page.get_by_text("Taken 2025-02-01 00:30")).to_be_visible()


def test_a_french_browser_gets_french_before_anyone_has_chosen(browser, address):
    with browser.new_context(locale="fr-SN") as context:
        page = context.new_page()
        page.goto(address)
        expect(page.get_by_role("button")).to_have_text("Se connecter")


def test_a_cell_count_is_registered_with_a_decimal_comma(french_page):
    page = french_page("/")
    page.get_by_label("Numéro d’enregistrement", exact=True).fill("FR-3")
    page.get_by_label("Leucocytes, milliers").press_sequentially("7,5")
    press(page, "Enregistrer et compter")
    see(page, "la numération du patient : 7 500 leucocytes par µL.")


def test_the_counter_on_an_azerty_keyboard(french_page, store):
    page = french_page(f"/counter?specimen={register(store, BOSS.name, 'FR-2', 'P2')}")
    see(page, "Champs à ajouter")
    expect(page.locator(".pads b")).to_have_count(4)
    for key, code in [("&", "Digit1"), ("à", "Digit0"), *[("w", "KeyZ")] * 2, ("z", "KeyW")]:
        azerty(page, key, code)
    see(page, "Jusqu'ici, 4 000 par µL.")
    expect(page.locator(".pads b")).to_have_text(["1", "0", "2", "0"])
    expect(page.locator(".banner")).to_contain_text("Comptage en cours")


def test_settings_take_french_numbers_and_refuse_a_doubtful_one(french_page, store):
    page = french_page("/settings")
    page.get_by_label("de parasitémie").fill("2,5")
    page.get_by_label("P. knowlesi").fill("20.000")
    page.get_by_label("Motif de la modification").fill("Protocole")
    press(page, "Enregistrer les paramètres")
    see(page, "doit être un nombre entier supérieur à 0.")
    page.get_by_label("P. knowlesi").fill("25 000")
    press(page, "Enregistrer les paramètres")
    see(page, "Les paramètres sont enregistrés")
    expect(page.get_by_label("de parasitémie")).to_have_value("2,5")
    saved = read_settings(store)
    assert (saved.severe_share, saved.knowlesi_alert_per_ul) == (0.025, 25_000)


def test_no_page_keeps_an_english_word_or_a_decimal_point(french_page, store):
    signed = signed_specimen(store, ring=7, uninfected=600)
    undecided = specimen_with(store, ring=30, schizont=1, uninfected=600)
    count_at_eyepiece(store, thick_specimen(store, parasite=3, leukocyte=20), "ppwf", ["ring"])
    slides = [
        (Described(f"S{n}", "P1", "A", 12.5 * n), {"ring": 9 - 3 * n, "uninfected": 600})
        for n in range(4)
    ]
    for slide in study_with(store, "T1", slides)[:3]:
        agree_with_model(store, slide)
    paths = [f"/{path.stem}?specimen={undecided}" for path in sorted(ROOT.glob("pages/*.py"))]
    paths = [path.replace("safekeeping", "records").replace("worklist", "") for path in paths]
    paths += [f"/{name}?specimen={signed}" for name in ("result", "species", "patient")]
    page = french_page("/")
    found = {}
    for path in paths:
        move_to(page, path)
        found[path] = not_french(page.evaluate(READABLE), *NAMES)
        if path.startswith("/studies"):
            page.get_by_role("tab", name="Clairance").click()
            see(page, "Demi-vie médiane")
            found["clearance"] = not_french(page.evaluate(READABLE), *NAMES)
    assert {path: words for path, words in found.items() if words} == {}
