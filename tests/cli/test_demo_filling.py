from sqlalchemy import select

from malaria_core.cli.demo import script
from malaria_core.cli.demo.staff import SUPERVISOR, add_user
from malaria_core.store.tables import Read, Specimen
from tests.support import entry, set_settings, signed_specimen


def test_a_specimen_that_a_visitor_has_signed_does_not_stop_the_filling(store, monkeypatch):
    add_user(store, SUPERVISOR, supervisor=True, may_sign=True)
    set_settings(store, second_read_share=1)
    visitors = signed_specimen(store, uninfected=500)
    assert entry(store, visitors).specimen.reads_due
    read_again = next(sample for sample in script.SAMPLES if sample.second_read)
    monkeypatch.setattr(script, "SAMPLES", [read_again])
    monkeypatch.setattr(script, "add_study", lambda *_: None)
    script.Demo(store).fill({})
    with store.read() as session:
        read = session.scalars(select(Specimen.accession).join(Read)).all()
    assert read == ["SIMULATED-01"]
