"""Texts, numbers and times in French, against known answers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.wording import percent
from malaria_core.language import (
    browser_html,
    date_and_time,
    entered,
    month,
    number,
    preferred_language,
    speaking,
    tr,
    translated,
    trn,
)
from tests.language.french import plain
from tests.support import set_settings


@pytest.mark.parametrize(
    ("english", "french"),
    [
        ("Plasmodium vivax: parasitaemia 1.25%", "Plasmodium vivax : parasitémie 1,25 %"),
        ("Provisional: 0% to 0.08%", "Provisoire : 0 % à 0,08 %"),
        ("No parasites seen in 5,000 red cells", "Aucun parasite observé sur 5 000 hématies"),
        ("ring 12, gametocyte 1", "anneau 12, gamétocyte 1"),
        ("So far, 0 asexual parasites and 1,200 white cells.",
         "Jusqu'ici, 0 parasite asexué et 1 200 leucocytes."),
        ("Give a reason. Wait until every picture is analysed.",
         "Indiquez un motif. Attendez que toutes les images soient analysées."),
        ("Nobody wrote 1.5. Give a reason.", "Nobody wrote 1.5. Indiquez un motif."),
        ("", ""),
    ],
)  # fmt: skip
def test_a_finished_english_text_is_translated(english, french):
    with speaking("fr"):
        assert plain(translated(english)) == french
    assert translated(english) == english


@pytest.mark.parametrize("name", ["Ring", "1.50", "2,000", "Dr. Other", "{user}", "a reason"])
def test_a_users_own_text_stays_as_it_is(name):
    with speaking("fr"):
        assert translated(f"{name} is counting this film.").startswith(f"{name} est en train")
        assert tr("Counted by {user}.", user=name) == f"Compté par {name}."


def test_numbers_plurals_and_html():
    with speaking("fr"):
        assert plain(number(1234567.891, ",.2f")) == "1 234 567,89"
        assert plain(tr("Parasite: {share:.0%}", share=0.48)) == "Parasite : 48 %"
        assert [trn("{n:,} day", "{n:,} days", n) for n in (0, 2)] == ["0 jour", "2 jours"]
        assert browser_html("<b>{{Password}}</b>") == "<b>Mot de passe</b>"
    assert trn("{n:,} day", "{n:,} days", 0) == "0 days"


def test_a_tiny_percentage_has_no_exponent():
    assert [percent(share) for share in (0, 8.4e-7, 0.0075)] == ["0%", "0.000084%", "0.75%"]


def test_times_are_in_the_laboratorys_zone():
    late = datetime(2026, 1, 31, 22, 30, tzinfo=UTC)
    with speaking("fr", ZoneInfo("Indian/Antananarivo")):
        assert (date_and_time(late), month(late)) == ("01/02/2026 01:30", "février 2026")
        assert entered(datetime(2026, 2, 1, 1, 30)) == late
    with speaking("en", ZoneInfo("Africa/Dakar")):
        assert date_and_time(late) == "2026-01-31 22:30"


def test_an_unknown_zone_is_refused(store):
    with pytest.raises(RuleError, match="no time zone named"):
        set_settings(store, time_zone="Africa/Atlantis")
    assert read_settings(store).zone is None


@pytest.mark.parametrize(
    ("header", "language"),
    [("fr-SN,fr;q=0.9,en;q=0.8", "fr"), ("wo, FR;q=0.5", "fr"), ("en-GB,fr", "en"), ("", "en")],
)
def test_the_browsers_language(header, language):
    assert preferred_language(header) == language


def test_one_threads_language_is_not_anothers():
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        with speaking("fr"):
            assert (tr("Password"), other.submit(tr, "Password").result()) == (
                "Mot de passe",
                "Password",
            )


def test_english_does_not_load_babel():
    code = "import sys, malaria_core.language as l; l.tr('{n}', n=1); exit('babel' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
