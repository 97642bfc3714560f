"""Whatever a report can say, or an older one said, is read in French but stored in English."""

import io
import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader
from sqlalchemy import select

from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports.files.downloads import signed_versions
from malaria_core.laboratory.reports.files.pdf import render_pdf, translated_pdf
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.thick_results import EyepieceResult, ThickResult
from malaria_core.laboratory.reports.thin_results import ThinResult
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.eyepiece import EyepieceCount
from malaria_core.laboratory.specimens.registration import SPECIES, TEST_RESULTS
from malaria_core.language import speaking, translated
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen
from tests.language.french import not_french, plain
from tests.support import (
    agree_with_model,
    correct,
    encoded,
    entry,
    findings,
    set_settings,
    sign,
    signed_specimen,
    specimen_with,
    void,
)

RELEASED = sorted((Path(__file__).parents[1] / "store" / "released").glob("*.zip"))
some = st.sampled_from([0, 1, 7, 1300])
measured = st.sampled_from([None, 4000])


@st.composite
def photographed(draw, result, kind):
    def stages():
        return draw(st.dictionaries(st.sampled_from(kind.parasite_labels), some.filter(bool)))

    confirmed, called = stages(), draw(st.just({}) | st.builds(stages))
    tally = Tally(
        fields=draw(some) + 1,
        reference_cells=draw(some) + (kind is THIN) * sum([*confirmed.values(), *called.values()]),
        stages=confirmed,
        called=called,
        undecided=sum(called.values()),
        stages_outside=draw(st.sampled_from([{}, {kind.parasite_labels[0]: 1}])),
        **{n: draw(some) for n in ("reviewed", "passed_over", "spare_fields", "other_organisms")},
    )
    return result(kind, kind.rule, tally, draw(measured))


@st.composite
def at_the_eyepiece(draw):
    presses = "w" + "".join(press * draw(some) for press in "pgwf")
    count = EyepieceCount(user="", presses=presses, stages=["ring", "schizont"] * ("p" in presses))
    return EyepieceResult(
        THICK, THICK.rule, count.tally, draw(measured), draw(st.booleans()), counting=count
    )


FILMS = {
    "thin": photographed(ThinResult, THIN),
    "thick": photographed(ThickResult, THICK),
    "eyepiece": at_the_eyepiece(),
}
RESULTS = st.builds(
    Result,
    st.fixed_dictionaries({}, optional=FILMS),
    st.just(Settings()),
    waiting=some,
    species=st.sampled_from([None, *SPECIES]),
    thick_film=st.sampled_from([None, *TEST_RESULTS]),
    rapid_test=st.sampled_from([None, *TEST_RESULTS]),
    mixed_species=st.sampled_from([(), ("vivax", "ovale", "undetermined")]),
)


def in_french(conclusion):
    films = [
        text for film in conclusion.films.values() for text in (film.title, film.stages_in_words)
    ]
    texts = [conclusion.headline, *conclusion.details, *conclusion.alerts, *films]
    texts += [conclusion.species or "", conclusion.thick_film, conclusion.rapid_test]
    with speaking("fr"):
        return [(text, translated(text)) for text in [*texts, *getattr(conclusion, "warnings", [])]]


def digits(text):
    return sorted(filter(str.isdigit, text))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(RESULTS)
def test_every_conclusion_is_wholly_french_with_the_same_figures(result):
    for english, french in in_french(result.conclusion):
        assert not_french(french) == [], french
        assert digits(french) == digits(english)


def files_of(store, specimen_id):
    with store.read() as session:
        return signed_versions(session, session.get(Specimen, specimen_id))[0].files()


def page_of(pdf):
    (page,) = PdfReader(io.BytesIO(pdf)).pages
    return page


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
def test_an_older_stores_reports_are_read_in_french(released, tmp_path):
    shutil.unpack_archive(released, tmp_path)
    with closing(Store(tmp_path)) as store, store.read() as session:
        specimens = session.scalars(select(Specimen)).all()
        versions = [one for specimen in specimens for one in signed_versions(session, specimen)]
    assert versions
    for version in versions:
        assert [french for _, french in in_french(version.report) if not_french(french)] == []
    signed = max(versions, key=lambda one: len(page_of(one.signed_pdf).images))
    with speaking("fr"):
        page = page_of(translated_pdf(signed.report, signed.signed_pdf))
    assert len(page.images) == len(page_of(signed.signed_pdf).images)


def test_signing_in_french_stores_english_and_only_the_pdf_is_translated(store):
    set_settings(store, laboratory="Centre de santé", time_zone="Indian/Antananarivo")
    specimen_id = specimen_with(store, "1.50", ring=9, uninfected=591)
    correct(store, specimen_id, taken_at=datetime(2025, 1, 31, 22, 30, tzinfo=UTC))
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    with speaking("fr"):
        sign(store, specimen_id, comment="Give a reason.")
        french = {label: file.content() for label, file in files_of(store, specimen_id).items()}
    english = {label: file.content() for label, file in files_of(store, specimen_id).items()}
    text = plain(page_of(french.pop("PDF")).extract_text())
    assert french.pop("English original") == english["PDF"]
    assert "parasitaemia 1.50%" in page_of(english.pop("PDF")).extract_text()
    assert french == english
    assert json.loads(english["JSON"])["taken_at"] == "2025-02-01T01:30:00+03:00"
    for wanted in (
        "Centre de santé",
        "Patient 1.50",
        "01/02/2025 01:30 (UTC+0300)",
        "Indian/Antananarivo",
        "Plasmodium falciparum : parasitémie 1,50 %",
        "75 000 parasites par µL",
        "Commentaire Give a reason.",
        "modèle de langage",
    ):
        assert wanted in text


def test_a_void_report_says_so_in_french_but_its_json_does_not_change(store):
    specimen_id = signed_specimen(store, uninfected=600)
    void(store, specimen_id, "Lame cassée")
    with speaking("fr"):
        files = files_of(store, specimen_id)
        assert json.loads(files["JSON"].content())["withdrawal"].startswith("Do not use")
    text = plain(page_of(files["PDF"].content()).extract_text())
    assert "INVALIDÉ" in text and "Motif : Lame cassée" in text


def test_the_translation_shows_the_pictures_that_were_signed(store):
    report = entry(store, signed_specimen(store, uninfected=600)).report
    dark, light = (encoded(np.full((64, 64, 3), level, np.uint8), "JPEG") for level in (40, 220))
    signed = render_pdf(report, [("schizont", light), *[("ring", dark)] * 6, ("gametocyte", light)])
    with speaking("fr"):
        page = page_of(translated_pdf(report, signed))
    assert f"schizonte {'anneau ' * 6}gamétocyte" in plain(page.extract_text())
    assert [picture.image.getpixel((9, 9))[0] for picture in page.images] == [220, 40]
