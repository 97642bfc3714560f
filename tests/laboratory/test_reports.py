import csv
import io
import json
from dataclasses import replace

import pytest
from fhirclient.models.bundle import Bundle
from pypdf import PdfReader

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.exports import report_csv, report_fhir, report_json
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.reports.stored import reports_of
from tests.support import (
    FIRST,
    SECOND,
    add,
    agree_with_model,
    amend,
    call,
    cell,
    entry,
    field_of,
    findings,
    give,
    sign,
    signed_specimen,
    specimen_with,
    waiting,
)


def stored(store, specimen_id):
    with store.read() as session:
        rows = reports_of(session, specimen_id)
        return [(Report.read(row.content), PdfReader(io.BytesIO(row.pdf))) for row in rows]


def test_each_step_to_a_signature_is_enforced(store):
    specimen_id = specimen_with(store, uninfected=580, ring=20)
    steps = {
        "Decide the flagged": lambda: agree_with_model(store, specimen_id),
        "species": lambda: findings(store, specimen_id, species="vivax"),
        "telephoned": lambda: call(store, specimen_id, "ward 3"),
    }
    for obstacle, step in steps.items():
        with pytest.raises(RuleError, match=obstacle):
            sign(store, specimen_id)
        step()
    with pytest.raises(RuleError, match="may not sign"):
        sign(store, specimen_id, SECOND)
    sign(store, specimen_id, comment="long " * 99)
    ((report, pdf),) = stored(store, specimen_id)
    (page,) = pdf.pages
    assert report.alerts
    assert page.images
    for text in (
        "Parasitaemia 3.33%",
        "166,667 parasites per",
        "ward 3, by first",
        "For research use",
    ):
        assert text in page.extract_text()


def test_too_few_cells_cannot_be_signed_as_clear(store):
    with pytest.raises(RuleError, match="Add fields"):
        sign(store, specimen_with(store, uninfected=499))


def test_a_result_that_changed_unseen_is_not_signed(store):
    specimen_id = specimen_with(store, uninfected=600, ring=1)
    (row,) = waiting(store, specimen_id)
    give(store, row, "uninfected")
    seen, row.revision = entry(store, specimen_id).result, 1
    give(store, row, "ring", SECOND)
    with pytest.raises(ConflictError):
        signing.sign(store, FIRST, specimen_id, seen)


def test_an_amendment_is_a_new_version_and_keeps_the_old(store):
    specimen_id = signed_specimen(store, uninfected=999, ring=1)
    with pytest.raises(RuleError, match="signed"):
        findings(store, specimen_id, species="vivax")
    amend(store, specimen_id, "PCR says vivax")
    findings(store, specimen_id, species="vivax")
    sign(store, specimen_id)
    (new, pdf), (old, _) = stored(store, specimen_id)
    assert [(one.version, one.species) for one in (new, old)] == [(2, "vivax"), (1, "falciparum")]
    assert "PCR says vivax" in pdf.pages[0].extract_text()
    assert json.loads(report_fhir(new))["entry"][-1]["resource"]["status"] == "amended"


@pytest.mark.parametrize("rings", [0, 5])
def test_the_fhir_bundle_is_valid_r4_and_says_what_the_report_says(store, rings):
    ((report, _),) = stored(store, signed_specimen(store, uninfected=1000 - rings, ring=rings))
    bundle = Bundle(json.loads(report_fhir(report)), strict=True)
    observations = [
        item.resource for item in bundle.entry if item.resource.resource_type == "Observation"
    ]
    coded = {one.code.coding[0].code: one for one in observations if one.code.coding}
    assert {one.reference for one in bundle.entry[-1].resource.result} <= {
        item.fullUrl for item in bundle.entry
    }
    if rings:
        assert coded["48427-9"].valueQuantity.value == 5
        assert coded["51587-4"].valueCodeableConcept.coding[0].code == "30020004"
    else:
        assert coded["51587-4"].valueCodeableConcept.text == "No parasites seen in 1,000 red cells"
        assert b"negative" not in report_fhir(report).lower()


def test_typed_text_stays_text(store):
    patient = '=1+1,"<b>Zoë</b>" 王'
    ((report, pdf),) = stored(store, signed_specimen(store, patient=patient, uninfected=500))
    (row,) = csv.DictReader(io.StringIO(report_csv(report).decode("utf-8-sig")))
    assert (row["patient"], row["red_cells"]) == (f"'{patient}", "500")
    assert json.loads(report_json(report))["patient"] == patient
    assert '=1+1,"<b>Zoë</b>" [U+738B]' in pdf.pages[0].extract_text()


def test_a_fields_warning_follows_it_into_every_form_of_the_report(store):
    specimen_id = specimen_with(store, uninfected=500)
    add(store, specimen_id, replace(field_of([cell(30, 30)]), warnings=("The focus is soft.",)))
    report = sign(store, specimen_id)
    with store.read() as session:
        pdf = PdfReader(io.BytesIO(reports_of(session, specimen_id)[0].pdf))
    texts = [pdf.pages[0].extract_text(), report_csv(report).decode(), report_fhir(report).decode()]
    assert all("1 of 2 fields: The focus is soft." in text for text in texts)


def test_an_amendment_that_makes_a_result_severe_needs_a_call_of_its_own(store):
    specimen_id = specimen_with(store, uninfected=500, schizont=1)
    agree_with_model(store, specimen_id)
    call(store, specimen_id, "the ward")
    findings(store, specimen_id, species="vivax")
    assert not sign(store, specimen_id).alerts
    amend(store, specimen_id, "PCR")
    findings(store, specimen_id, species="falciparum")
    with pytest.raises(RuleError, match="telephoned"):
        sign(store, specimen_id)
    call(store, specimen_id, "the ward again")
    assert sign(store, specimen_id).alerts
