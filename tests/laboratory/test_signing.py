"""The steps to a signature, and what stays frozen after it."""

import io
from dataclasses import replace

import pytest
from pypdf import PdfReader

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.calls import call_is_due
from malaria_core.laboratory.reports.files.downloads import signed_versions
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.worklist import worklist
from tests.support import (
    FIRST,
    SECOND,
    add,
    agree_with_model,
    amend,
    call,
    cell,
    correct,
    entry,
    field_of,
    findings,
    give,
    set_settings,
    sign,
    signed_specimen,
    specimen_with,
    waiting,
)


def versions(store, specimen_id):
    with store.read() as session:
        return signed_versions(session, entry(store, specimen_id).specimen)


def texts(store, specimen_id):
    """The current report in each of its forms."""
    files = {label: make() for label, (_, make) in versions(store, specimen_id)[0].files().items()}
    pdf = PdfReader(io.BytesIO(files.pop("PDF"))).pages[0].extract_text()
    return [" ".join(pdf.split()), *(content.decode() for content in files.values())]


def test_each_step_to_a_signature_is_enforced(store):
    specimen_id = specimen_with(store, patient="", uninfected=580, ring=20)
    steps = {
        "patient's identifier": lambda: correct(store, specimen_id, patient="P1"),
        "Decide the flagged": lambda: agree_with_model(store, specimen_id),
        "species": lambda: findings(store, specimen_id, species="vivax"),
        "Telephone": lambda: call(store, specimen_id, "ward 3"),
    }
    for obstacle, step in steps.items():
        with pytest.raises(RuleError, match=obstacle):
            sign(store, specimen_id)
        step()
    with pytest.raises(RuleError, match="may not sign"):
        sign(store, specimen_id, SECOND)
    assert sign(store, specimen_id).alerts
    for text in texts(store, specimen_id):
        assert "Plasmodium vivax: parasitaemia 3.33%" in text
        assert "166,667 parasites per" in text
    (version,) = versions(store, specimen_id)
    assert PdfReader(io.BytesIO(version.files()["PDF"][1]())).pages[0].images


def test_too_few_cells_cannot_be_signed_as_clear(store):
    with pytest.raises(RuleError, match="Add fields"):
        sign(store, specimen_with(store, uninfected=499))


@pytest.mark.parametrize("photographed", [True, False])
def test_a_positive_thick_film_is_the_conclusion_everywhere(store, photographed):
    specimen_id = (
        specimen_with(store, uninfected=500)
        if photographed
        else registration.register(store, "first", "A", "P")
    )
    findings(store, specimen_id, thick_film="positive")
    with pytest.raises(RuleError, match="species"):
        sign(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    assert sign(store, specimen_id).species == "falciparum"
    with store.read() as session:
        (listed,) = worklist(session)
    for text in [listed.conclusion.headline, *texts(store, specimen_id)]:
        assert "Plasmodium falciparum: thick film positive" in text
        assert "no parasites seen" not in text.lower()


def test_a_count_that_changed_unseen_is_not_signed(store):
    specimen_id = specimen_with(store, uninfected=600, ring=1)
    (row,) = waiting(store, specimen_id)
    give(store, row, "uninfected")
    shown = entry(store, specimen_id)
    row.revision = 1
    give(store, row, "ring", SECOND)
    with pytest.raises(ConflictError):
        signing.sign(store, FIRST, shown.seen, shown.conclusion)


def test_settings_do_not_rewrite_a_signed_result(store):
    specimen_id = signed_specimen(store, uninfected=990, ring=10)
    before = entry(store, specimen_id).conclusion
    set_settings(
        store, fewest_red_cells=1500, severe_share=0.005, assumed_red_cells_per_ul=4_000_000
    )
    after = entry(store, specimen_id)
    assert after.result.headline != before.headline
    assert (after.conclusion, after.urgent) == (before, False)


def test_an_amendment_is_a_new_version_and_keeps_the_old_one_and_its_comment(store):
    specimen_id = specimen_with(store, uninfected=999, ring=1)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    sign(store, specimen_id, comment="Repeat tomorrow")
    with pytest.raises(RuleError, match="signed"):
        findings(store, specimen_id, species="vivax")
    amend(store, specimen_id, "PCR says vivax")
    findings(store, specimen_id, species="vivax")
    sign(store, specimen_id)
    reports = [one.report for one in versions(store, specimen_id)]
    assert [(one.version, one.species) for one in reports] == [(2, "vivax"), (1, "falciparum")]
    for text in texts(store, specimen_id):
        assert "PCR says vivax" in text and "Repeat tomorrow" in text


def test_a_fields_warning_follows_it_into_every_form_of_the_report(store):
    specimen_id = specimen_with(store, uninfected=500)
    add(store, specimen_id, replace(field_of([cell(30, 30)]), warnings=("The focus is soft.",)))
    sign(store, specimen_id)
    assert all("1 of 2 fields: The focus is soft." in text for text in texts(store, specimen_id))


def with_a_schizont(store, species):
    specimen_id = specimen_with(store, uninfected=500, schizont=1)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species=species)
    call(store, specimen_id, "the first ward")
    sign(store, specimen_id)
    amend(store, specimen_id)
    return specimen_id


def test_an_amendment_that_raises_an_alert_needs_a_call_of_its_own(store):
    specimen_id = with_a_schizont(store, "vivax")
    findings(store, specimen_id, species="falciparum")
    with pytest.raises(RuleError, match="Telephone"):
        sign(store, specimen_id)
    call(store, specimen_id)
    assert len(sign(store, specimen_id).calls) == 2


def test_an_alert_that_moves_to_another_patient_needs_a_new_call(store):
    specimen_id = with_a_schizont(store, "falciparum")
    correct(store, specimen_id, accession="relabelled", patient="p1")
    shown = entry(store, specimen_id)
    with store.read() as session:
        assert not call_is_due(session, shown.specimen, shown.result)
    correct(store, specimen_id, patient="P2")
    with pytest.raises(RuleError, match="Telephone"):
        sign(store, specimen_id)
    call(store, specimen_id, "the other ward")
    assert [one.told for one in sign(store, specimen_id).calls] == ["the other ward"]


@pytest.mark.parametrize(("other", "alerts"), [("falciparum", True), ("malariae", False)])
def test_a_mixed_infection_names_its_species(store, other, alerts):
    specimen_id = specimen_with(store, uninfected=500, schizont=1)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="mixed")
    call(store, specimen_id)
    for named in (["vivax"], ["vivax", other]):
        with pytest.raises(RuleError, match="two species"):
            sign(store, specimen_id)
        registration.name_mixture(store, FIRST, entry(store, specimen_id).seen, named)
    assert bool(sign(store, specimen_id).alerts) == alerts
    *_, fhir = forms = texts(store, specimen_id)
    assert all("vivax" in text and other in text for text in forms)
    assert "74746009" in fhir
    amend(store, specimen_id)
    findings(store, specimen_id, species="ovale")
    assert sign(store, specimen_id).mixed_species == []
