"""A signed report as PDF, CSV, JSON and FHIR, while it stands and after."""

import copy
import csv
import io
import json
import re
import uuid
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.reports.files.downloads import signed_versions
from malaria_core.laboratory.reports.files.exports import report_csv, report_json
from malaria_core.laboratory.reports.files.fhir import Lineage, report_fhir
from malaria_core.laboratory.reports.files.pdf import MOST_THUMBNAILS, render_pdf
from malaria_core.laboratory.reports.files.standing import Replacement, Standing, Voiding
from malaria_core.laboratory.reports.files.typesetting import printable
from malaria_core.laboratory.reports.report import Call, FilmCount, Report
from malaria_core.store.database import Store, open_store
from malaria_core.store.tables import Specimen
from tests.fhir_receiver import Receiver, code_of
from tests.support import (
    BOSS,
    all_rows,
    amend,
    correct,
    encoded,
    malaria,
    sign,
    signed_specimen,
    void,
)

NOON = datetime.fromisoformat("2025-03-04T12:00:00+03:00")
THIN = FilmCount(
    title="Thin film",
    reference_name="red cells",
    fields=20,
    reference_cells=5000,
    parasitized=117,
    gametocytes=2,
    stages={"ring": 117, "gametocyte": 2},
    share=0.0234,
    interval=(0.0194, 0.028),
    parasites_per_ul=117_000,
    reference_per_ul=5_000_000,
    reference_per_ul_assumed=True,
)
THICK = THIN.model_copy(
    update={
        "title": "Thick film",
        "reference_name": "white cells",
        "reference_cells": 200,
        "share": 0.585,
        "parasites_per_ul": 4680,
    }
)
CLEAR = THIN.model_copy(
    update={"parasitized": 0, "gametocytes": 0, "stages": {}, "share": 0.0, "parasites_per_ul": 0}
)
POSITIVE = Report(
    id=uuid.UUID(int=1),
    version=1,
    amendment_reason=None,
    laboratory="District laboratory",
    accession="A-1",
    patient="P-100",
    taken_at=NOON,
    signed_by="first",
    signed_at=NOON,
    headline="Plasmodium falciparum: parasitaemia 2.34%",
    details=["117,000 parasites per µL."],
    parasites_seen=True,
    alerts=["The result reaches the laboratory's alert threshold."],
    films={"thin": THIN},
    species="falciparum",
    thick_film="not done",
    rapid_test="positive",
    calls=[Call(told="ward 3", by="first", at=NOON)],
    comment="Repeat tomorrow.",
    warnings=["1 of 20 fields: The focus is soft."],
    models=["test-model"],
    simulated=False,
)


def changed(report=POSITIVE, **changes):
    return report.model_copy(update=changes)


def amended(report, **changes):
    version = report.version + 1
    return changed(
        report, id=uuid.UUID(int=version), version=version, amendment_reason="PCR", **changes
    )


NONE_SEEN = {
    "headline": "No parasites seen in 5,000 red cells",
    "details": ["This still allows up to about 3,000 parasites per µL."],
    "parasites_seen": False,
    "alerts": [],
    "films": {"thin": CLEAR},
    "species": None,
    "rapid_test": "not done",
}
AT_THE_EYEPIECE = changed(
    headline="Plasmodium vivax seen on the thick film",
    details=[],
    alerts=[],
    films={},
    species="vivax",
    thick_film="positive",
    calls=[],
    warnings=[],
    models=[],
)
LABORATORY = uuid.UUID(int=100)
SPECIMEN = uuid.UUID(int=200)


def page_of(pdf):
    (page,) = PdfReader(io.BytesIO(pdf)).pages
    return page


def text_of(pdf):
    return " ".join(page_of(pdf).extract_text().split())


def row_of(file):
    (row,) = csv.DictReader(io.StringIO(file.decode("utf-8-sig")))
    return row


def bundle(report, *earlier, withdrawal=None):
    latest = not isinstance(withdrawal, Replacement)
    return report_fhir(report, Lineage(LABORATORY, SPECIMEN, earlier, latest), withdrawal)


def received(*bundles):
    receiver = Receiver()
    for file in bundles:
        receiver.send(file)
    return receiver


def glyphs_of(pdf):
    """The number of each glyph that is drawn, from left to right, by the name of its font."""
    page = page_of(pdf)
    drawn = {}
    for operands, operator in page.get_contents().operations:
        if operator == b"Tf":
            font = page["/Resources"]["/Font"][operands[0]]["/BaseFont"].partition("+")[2]
        elif operator in (b"TJ", b"Tj"):
            parts = operands[0] if operator == b"TJ" else operands
            codes = b"".join(getattr(part, "original_bytes", b"") for part in parts)
            drawn.setdefault(font, []).extend(np.frombuffer(codes, ">u2").tolist())
    return drawn


def glyphs_of_name(name, script):
    return glyphs_of(render_pdf(changed(patient=name), []))[f"NotoSans{script}-Regular"]


def test_the_pdf_says_all_that_the_report_says():
    report = amended(POSITIVE, simulated=True, films={"thin": THIN, "thick": THICK})
    pdf = render_pdf(report, [("ring", encoded(np.full((64, 64, 3), 99, np.uint8), "JPEG"))])
    expected = [
        *(report.laboratory, report.accession, report.patient, report.headline, report.comment),
        *(*report.details, *report.alerts, *report.warnings, *report.models),
        "SIMULATED PICTURES",
        "replaces version 1",
        "PCR",
        "5,000 red cells in 20 fields",
        "200 white cells in 20 fields",
        "ring 117, gametocyte 2",
        "ward 3, by first, 2025-03-04 12:00 (UTC+0300)",
        "Signed by first",
        "For research use",
    ]
    text = text_of(pdf)
    assert [line for line in expected if line not in text] == []
    assert "severe" not in text.lower()
    assert page_of(pdf).images


def test_the_longest_report_fits_on_its_one_page():
    report = changed(comment="W" * 500, accession="W" * 60, calls=POSITIVE.calls * 30)
    portrait = encoded(np.full((64, 64, 3), 99, np.uint8), "JPEG")
    page = page_of(render_pdf(report, [("ring", portrait)] * MOST_THUMBNAILS))
    heights = []
    page.extract_text(
        visitor_text=lambda text, matrix, *_: text.strip() and heights.append(matrix[5])
    )
    assert 0 < min(heights) < max(heights) < page.mediabox.height
    lines = page.extract_text().splitlines()
    assert "".join(lines).count("W") >= 560
    assert max(line.count("W") for line in lines) < 200


@pytest.mark.parametrize("name", ["Nguyễn Thị Ɗanjuma Łukasz", "Ελένη", "Жанна Қасым", "ኃይለ ሥላሴ"])
def test_a_name_is_printed_in_its_own_letters(name):
    assert name in text_of(render_pdf(changed(patient=name), []))


@pytest.mark.parametrize(
    "name", ["Ọláyíwọ́lá", "สมศักดิ์", "द्विवेदी", "علی‌رضا", "চট্টগ্রাম", "ភ្នំពេញ", "ວຽງຈັນ", "မြန်မာ", "≥ 2"]
)
def test_letters_with_marks_need_no_numbers(name):
    assert name in printable(name)


def test_letters_are_shaped():
    # An Arabic letter has a first, a middle and a last form; three Devanagari signs make one.
    assert len(set(glyphs_of_name("ععع", "Arabic"))) == 3
    assert len(glyphs_of_name("क्ष", "Devanagari")) == 1
    # A Thai tone mark sits higher over a vowel, as another glyph.
    assert len(set(glyphs_of_name("ท่ที่", "Thai"))) == 4


def test_arabic_runs_from_right_to_left_and_leaves_the_date_beside_it_alone():
    once, twice, again = glyphs_of_name("ددر", "Arabic")
    assert once != twice == again
    assert "2025-03-04 12:00" in text_of(render_pdf(changed(signed_by="محمد"), []))


@settings(max_examples=10)
@given(st.text(st.characters(max_codepoint=0x2FFF), min_size=60, max_size=60))
def test_no_letter_is_printed_as_a_blank(text):
    drawn = glyphs_of(render_pdf(changed(patient=f"{text}王 a\u0e31 ب\u0301"), []))
    assert not any(0 in glyphs for glyphs in drawn.values())  # glyph 0 stands for a missing one


def test_two_names_never_print_alike():
    names = ["王", "李", "[U+738B]", "[U+005B]U+738B]", "ab", "\u202eba", "a\u3164b"]
    assert len({text_of(render_pdf(changed(patient=name), [])) for name in names}) == len(names)
    assert printable("\u202eba") == "[U+202E]ba"


def test_typed_text_stays_text():
    patient = '=1+1,"<b>Zoë</b>" #panic() $x$ *a* -- \\n a|b&c'
    report = changed(patient=patient)
    assert patient in text_of(render_pdf(report, []))
    assert row_of(report_csv(report))["patient"] == f"'{patient}"
    assert json.loads(report_json(report))["patient"] == patient
    (held,) = received(bundle(report), bundle(report)).all("Patient")
    assert held["identifier"][0]["value"] == patient


FIRST_RELEASES_JSON = {
    "id": "00000000-0000-0000-0000-000000000001",
    "version": 1,
    "amendment_reason": None,
    "laboratory": "District laboratory",
    "accession": "A-1",
    "patient": "P-100",
    "taken_at": "2025-03-04T12:00:00+03:00",
    "signed_by": "first",
    "signed_at": "2025-03-04T12:00:00+03:00",
    "headline": "Parasitaemia 2.34%",
    "details": ["One.", "Two."],
    "parasites_seen": True,
    "severe": True,
    "fields": 20,
    "red_cells": 5000,
    "parasitized": 117,
    "gametocytes": 2,
    "stages": {"ring": 117, "gametocyte": 2},
    "parasitaemia": 0.0234,
    "interval": [0.0194, 0.028],
    "parasites_per_ul": 117000,
    "red_cells_per_ul": 5000000,
    "red_cells_per_ul_assumed": True,
    "species": "falciparum",
    "thick_film": "not done",
    "rapid_test": "positive",
    "calls": [{"told": "ward 3", "by": "first", "at": "2025-03-04T12:00:00+03:00"}],
    "comment": "",
    "warnings": ["Soft."],
    "models": ["test-model"],
    "simulated": False,
}
FIRST_RELEASES_CSV = (
    "id,version,amendment_reason,laboratory,accession,patient,taken_at,signed_by,signed_at,"
    "headline,details,parasites_seen,severe,fields,red_cells,parasitized,gametocytes,parasitaemia,"
    "parasites_per_ul,red_cells_per_ul,red_cells_per_ul_assumed,species,thick_film,rapid_test,"
    "comment,warnings,models,simulated,interval_low,interval_high,ring,trophozoite,schizont,"
    "gametocyte,calls",
    "00000000-0000-0000-0000-000000000001,1,,District laboratory,A-1,P-100,"
    "2025-03-04T12:00:00+03:00,first,2025-03-04T12:00:00+03:00,Parasitaemia 2.34%,One. | Two.,"
    "True,True,20,5000,117,2,0.0234,117000,5000000,True,falciparum,not done,positive,,Soft.,"
    'test-model,False,0.0194,0.028,117,0,0,2,"ward 3, by first, 2025-03-04T12:00:00+03:00"',
)


def test_json_and_csv_keep_every_key_and_column_of_the_first_release():
    report = Report.read(FIRST_RELEASES_JSON)
    assert FIRST_RELEASES_JSON.items() <= json.loads(report_json(report)).items()
    lines = report_csv(report).decode("utf-8-sig").splitlines()
    for line, released in zip(lines, FIRST_RELEASES_CSV, strict=True):
        assert line.startswith(f"{released},")


def test_a_result_without_photographs_is_positive_in_every_form():
    report = AT_THE_EYEPIECE
    text = text_of(render_pdf(report, []))
    assert report.headline in text
    assert "Cells were found" not in text
    row = row_of(report_csv(report))
    assert row.keys() == row_of(report_csv(POSITIVE)).keys()
    assert (row["parasites_seen"], row["species"], row["parasitaemia"]) == ("True", "vivax", "")
    assert json.loads(report_json(report)).keys() >= FIRST_RELEASES_JSON.keys()
    observed = received(bundle(report)).observations()
    assert {name: code_of(one["valueCodeableConcept"]) for name, one in observed.items()} == {
        "51587-4": "260373001",
        "32206-5": "74746009",
        "Thick film": "positive",
        "Rapid test": "positive",
    }
    assert code_of(observed["51587-4"]["interpretation"][0]) == "A"


def test_an_old_report_with_a_positive_thick_film_is_never_coded_as_not_detected():
    stored = FIRST_RELEASES_JSON | {"parasites_seen": False, "thick_film": "positive"}
    presence = received(bundle(Report.read(stored))).observations()["51587-4"]
    assert code_of(presence["valueCodeableConcept"]) == "260373001"


def test_another_films_count_is_never_taken_for_the_thin_films():
    report = changed(films={"thick": THICK})
    row = row_of(report_csv(report))
    assert (row["red_cells"], row["thick_white_cells"]) == ("0", "200")
    assert json.loads(report_json(report))["films"]["thick"]["parasites_per_ul"] == 4680
    observed = received(bundle(report)).observations()
    assert "48427-9" not in observed
    assert observed["Asexual parasites per µL"]["valueQuantity"]["value"] == 4680


def test_a_cultures_bundle_has_no_patient():
    sent = bundle(changed(patient=""))
    received(sent)
    assert "Patient" not in str(sent) and "subject" not in str(sent)


def test_fhir_codes_a_critical_result():
    receiver = received(bundle(POSITIVE))
    observed = receiver.observations()
    assert code_of(observed["51587-4"]["valueCodeableConcept"]) == "260373001"
    assert code_of(observed["51587-4"]["interpretation"][0]) == "AA"
    assert observed["48427-9"]["valueQuantity"]["value"] == 23.4
    assert [part["valueInteger"] for part in observed["41451-6"]["component"]] == [117, 2]
    assert {code_of(one["category"][0]) for one in observed.values()} == {"laboratory"}
    (report,) = receiver.all("DiagnosticReport")
    assert (report["status"], code_of(report["category"][0])) == ("final", "LAB")
    assert [receiver.held[one["reference"]] for one in report["result"]] == [*observed.values()]
    for text in (POSITIVE.headline, POSITIVE.comment, *POSITIVE.warnings, "For research use"):
        assert text in report["conclusion"]
    assert b"severe" not in bundle(POSITIVE).lower()


@pytest.mark.parametrize(
    ("species", "code"),
    [("falciparum", "30020004"), ("knowlesi", "49918008"), ("mixed", "34706006")],
)
def test_fhir_codes_the_species(species, code):
    named = received(bundle(changed(species=species))).observations()["32206-5"]
    assert code_of(named["valueCodeableConcept"]) == code
    assert species in named["valueCodeableConcept"]["text"]


def test_fhir_gives_none_seen_with_its_bound_and_never_as_negative():
    file = bundle(changed(laboratory="", comment="", **NONE_SEEN))
    observed = received(file).observations()
    assert observed.keys() == {"51587-4", "Cells examined"}
    presence = observed["51587-4"]
    assert code_of(presence["valueCodeableConcept"]) == "260415000"
    assert presence["valueCodeableConcept"]["text"] == NONE_SEEN["headline"]
    assert "3,000 parasites" in presence["note"][0]["text"]
    assert b"negative" not in file.lower()


@pytest.mark.parametrize("withdrawal", [None, Replacement(3), Voiding("boss", NOON, "wrong tube")])
def test_sending_twice_changes_nothing(withdrawal):
    file = bundle(amended(POSITIVE, **NONE_SEEN), POSITIVE, withdrawal=withdrawal)
    receiver = received(bundle(POSITIVE), file)
    before = copy.deepcopy(receiver.held)
    receiver.send(file)
    assert receiver.held == before


def test_an_amendment_updates_the_same_records():
    receiver = received(bundle(POSITIVE))
    places = set(receiver.held)
    second = amended(POSITIVE, accession="A-2", patient="p‑100", species="vivax")
    receiver.send(bundle(second, POSITIVE))
    assert set(receiver.held) == places
    assert receiver.all("Specimen")[0]["accessionIdentifier"]["value"] == "A-2"
    assert receiver.all("DiagnosticReport")[0]["status"] == "amended"
    assert code_of(receiver.observations()["32206-5"]["valueCodeableConcept"]) == "74746009"


def test_an_amendment_to_another_patient_leaves_nothing_with_the_first():
    second = amended(POSITIVE, patient="P-200", **NONE_SEEN)
    receiver = received(bundle(POSITIVE), bundle(second, POSITIVE))
    assert [one["identifier"][0]["value"] for one in receiver.all("Patient")] == ["P-100", "P-200"]
    (subject,) = {one["subject"]["reference"] for one in receiver.held.values() if "subject" in one}
    assert receiver.held[subject]["identifier"][0]["value"] == "P-200"


@pytest.mark.parametrize("first_was_erased", [False, True])
def test_a_dropped_observation_is_withdrawn_though_a_version_was_never_sent(first_was_erased):
    second = amended(POSITIVE, **NONE_SEEN)
    earlier = [second] if first_was_erased else [POSITIVE, second]
    receiver = received(bundle(POSITIVE), bundle(amended(second), *earlier))
    assert receiver.observations().keys() == {"51587-4", "Cells examined"}


@pytest.mark.parametrize("order", ["first replaced second", "first second replaced"])
def test_a_replaced_version_never_overwrites_the_current_one(order):
    bundles = {
        "first": bundle(POSITIVE),
        "replaced": bundle(POSITIVE, withdrawal=Replacement(2)),
        "second": bundle(amended(POSITIVE, accession="A-2", **NONE_SEEN), POSITIVE),
    }
    receiver = received(*(bundles[name] for name in order.split()))
    assert [one["status"] for one in receiver.standing("DiagnosticReport")] == ["amended"]
    assert receiver.observations().keys() == {"51587-4", "Cells examined"}
    assert [one["accessionIdentifier"]["value"] for one in receiver.all("Specimen")] == ["A-2"]
    assert received(bundles["first"], bundles["replaced"]).standing("DiagnosticReport") == []


def versions_of(store, specimen_id):
    with store.read() as session:
        return signed_versions(session, session.get(Specimen, specimen_id))


def download(version, label):
    return version.files()[label].content()


def relabel(store, specimen_id):
    amend(store, specimen_id)
    correct(store, specimen_id, accession="B/7", patient="P1")
    sign(store, specimen_id)


def assert_every_form_says(version, mark, *words):
    assert all(f"-{mark}." in name for name, _ in version.files().values())
    for record in (row_of(download(version, "CSV")), json.loads(download(version, "JSON"))):
        assert record["standing"] == mark.lower()
        assert record["headline"] == f"{mark}: {version.report.headline}"
    texts = [download(version, label).decode() for label in ("CSV", "JSON", "FHIR")]
    for text in (text_of(download(version, "PDF")), *texts):
        assert all(word in text for word in (mark, version.report.headline, *words))
    receiver = received(download(version, "FHIR"))
    assert receiver.standing("Observation") == receiver.standing("DiagnosticReport") == []


def test_every_form_of_a_replaced_or_void_report_says_so(store):
    specimen_id = signed_specimen(store, uninfected=499, ring=1)
    relabel(store, specimen_id)
    stored = all_rows(store)["reports"]
    current, replaced = versions_of(store, specimen_id)
    assert (current.standing, replaced.standing) == (Standing.CURRENT, Standing.REPLACED)
    assert download(current, "PDF") == stored[-1].pdf
    assert current.files()["PDF"].name == "B_7-v2.pdf"
    assert_every_form_says(replaced, "REPLACED", "Version 2 replaces it")
    receiver = received(download(current, "FHIR"))

    void(store, specimen_id, "wrong tube", BOSS)
    newest, oldest = versions_of(store, specimen_id)
    for version in (newest, oldest):
        assert_every_form_says(version, "VOID", "by boss", "wrong tube")
    assert re.search(r"voided on \d{4}-\d\d-\d\d \d\d:\d\d", text_of(download(newest, "PDF")))
    receiver.send(download(newest, "FHIR"))
    for kind in ("Specimen", "Observation", "DiagnosticReport"):
        assert receiver.standing(kind) == []
    assert all_rows(store)["reports"] == stored


def test_identifiers_outlast_an_erasure(store):
    specimen_id = signed_specimen(store, patient="mistaken", uninfected=499, ring=1)
    receiver = received(download(versions_of(store, specimen_id)[0], "FHIR"))
    relabel(store, specimen_id)
    erase_patient(store, BOSS, "mistaken", "asked for")
    (version,) = versions_of(store, specimen_id)
    receiver.send(download(version, "FHIR"))
    assert [one["status"] for one in receiver.all("DiagnosticReport")] == ["amended"]
    assert len(receiver.all("Specimen")) == 1


def test_two_specimens_and_two_laboratories_share_no_record(store, tmp_path):
    with closing(Store(tmp_path / "other")) as other:
        signed = [
            versions_of(one, signed_specimen(one, patient="P1", uninfected=500))[0]
            for one in (store, store, other)
        ]
    receiver = received(*(download(version, "FHIR") for version in signed))
    assert len(receiver.all("Patient")) == 2
    assert len(receiver.all("Specimen")) == len(receiver.all("DiagnosticReport")) == 3


def test_a_restored_store_keeps_its_identifiers_and_reuses_none(store, tmp_path, monkeypatch):
    kept = signed_specimen(store, uninfected=500)
    assert malaria("backup", tmp_path / "backup.zip").returncode == 0
    lost = signed_specimen(store, patient="P2", uninfected=500)
    monkeypatch.setenv("MALARIA_HOME", str(tmp_path / "restored"))
    assert malaria("restore", tmp_path / "backup.zip").returncode == 0
    with closing(open_store()) as restored:
        assert signed_specimen(restored, patient="P3", uninfected=500) == lost
        signed = [versions_of(one, id_)[0] for one in (store, restored) for id_ in (kept, lost)]
    receiver = received(*(download(version, "FHIR") for version in signed))
    assert len(receiver.all("Patient")) == len(receiver.all("DiagnosticReport")) == 3
