"""A store that version 0.2.0 wrote, with the records that its faults left.

Its specimens are simulated: 1 to 3 have two spellings of their identifiers; 4 was signed as clear
with a positive thick film; 5 has a blurred picture before the sharp one; 6 changed its patient
after a call; 7 waits for review.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import recount_older_specimens
from malaria_core.laboratory.worklist import patient_history, patients_spelt_several_ways
from malaria_core.store import formats
from malaria_core.store.database import Store
from malaria_core.store.engines import postgresql_engine, sqlite_engine
from tests.support import BOSS, FIRST, all_rows, amend, entry, sign, tally


@pytest.fixture
def older(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released" / "0002-with-its-faults.zip", tmp_path)
    with closing(Store(tmp_path)) as store:
        yield store
        assert verify_store(store).faults == []


def histories(store):
    with store.read() as session:
        return [len(patient_history(session, name)) for name in ("SIM-100", "sim-100")]


def test_spellings_stay_apart_until_a_supervisor_joins_them(older):
    with older.read() as session:
        assert [registration.by_accession(session, name).id for name in ("É-001", "é-001")] == [
            1,
            2,
        ]
        with pytest.raises(RuleError, match="several specimens"):
            registration.by_accession(session, "E\u0301-001")
        assert len(patients_spelt_several_ways(session)) == 1
    with pytest.raises(RuleError, match="several patients"):
        registration.register(older, "first", "new", "Sim-100")
    with pytest.raises(RuleError, match="supervisor"):
        registration.join_spellings(older, FIRST, "SIM-100", "One person")
    assert histories(older) == [1, 2]
    registration.join_spellings(older, BOSS, "SIM-100", "One person")
    registration.register(older, "first", "new", "Sim-100")
    assert histories(older) == [4, 0]
    assert entry(older, 3).report.patient == "sim-100"


def test_a_report_that_left_out_its_thick_film_is_kept_and_queried(older):
    signed = entry(older, 4)
    assert signed.conclusion.headline == "No parasites seen in 500 red cells"
    assert (signed.state, signed.report.films["thin"].reference_cells) == ("Signed, queried", 500)
    amend(older, 4)
    assert sign(older, 4).headline.startswith("Plasmodium falciparum: thick film positive")
    assert entry(older, 4).state == "Signed"


def test_open_specimens_are_counted_again_by_todays_rules(older):
    assert tally(older, 5) == Tally(2, 100, stages_outside={"ring": 1}, undecided=1)
    undecided = Tally(1, 54, called={"ring": 2, "gametocyte": 1}, undecided=4)
    assert tally(older, 7) == undecided
    recount_older_specimens(older)
    assert tally(older, 5) == Tally(2, 100, {"ring": 1}, called={"ring": 1}, undecided=1)
    assert tally(older, 7) == undecided


def test_a_call_about_the_former_patient_does_not_stand(older):
    with pytest.raises(RuleError, match="Telephone"):
        sign(older, 6)


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_it_migrates_alike_on_postgresql(new_database, older, tmp_path):
    url = new_database()
    engines = sqlite_engine(older.before_migrations / "format-0002.sqlite"), postgresql_engine(url)
    with engines[0].connect() as source, engines[1].begin() as target:
        formats.migrate(target, "0002")
        formats.copy_rows(source, target)
    for engine in engines:
        engine.dispose()
    with closing(Store(tmp_path / "on-postgresql", url)) as migrated:
        assert all_rows(migrated) == all_rows(older)
