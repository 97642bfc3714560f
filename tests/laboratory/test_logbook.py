import pytest

from malaria_core.laboratory.admin import logbook
from malaria_core.store.tables import Decision
from tests.support import agree_with_model, correct, specimen_with


@pytest.mark.parametrize("typed", ["É-001", "e\u0301\u200b-00", "middle", "b_%", "LAST"])
def test_the_log_finds_a_specimen_by_any_accession_number_that_it_has_had(store, typed):
    renamed, other = (
        specimen_with(store, accession=name, ring=1) for name in ("É-001", "E-001 bx")
    )
    for specimen_id in (renamed, other):
        agree_with_model(store, specimen_id)
    for accession in ("Middle", "Last B_%"):
        correct(store, renamed, accession=accession)
    chosen = logbook.LogFilter(typed)
    with store.read() as session:
        for read in (logbook.decisions, logbook.events):
            assert {row[3] for row in read(session, chosen)} == {"Last B_%"}
        assert logbook.count_entries(session, chosen, Decision) == 1
