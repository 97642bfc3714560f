from datetime import UTC, date, datetime

from sqlalchemy import update

from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.worklist import State
from malaria_core.store.tables import FieldRow
from tests.laboratory.assurance.steps import SINCE
from tests.support import BOSS, FIRST, SECOND, give, specimen_with, waiting


def test_overrides_backlog_and_drift(store):
    rows = waiting(store, specimen_with(store, uninfected=96, ring=3, unsure=1))
    given = [("ring", FIRST), ("platelet", FIRST), ("ring", SECOND), ("howell_jolly", SECOND)]
    for row, (verdict, user) in zip(rows, given, strict=True):
        give(store, row, verdict, user)
    with store.read() as session:
        overrides = indicators.overrides(session, SINCE)
        drift = indicators.drift(session, SINCE)
        assert indicators.backlog(session) == {State.NEEDS_FIELDS: 1}
    assert overrides.groupby("reader")["overridden"].sum().to_dict() == {"first": 1, "second": 0}
    assert drift[["stain", "sharpness", "flagged"]].to_numpy().tolist() == [[0.4, 0.4, 0.04]]


def test_a_day_of_drift_is_a_day_in_the_laboratory_s_zone(store):
    change_settings(store, BOSS, "test", time_zone="Africa/Nairobi")
    specimen_with(store, uninfected=10)
    with store.write() as session:
        session.execute(update(FieldRow).values(added_at=datetime(2030, 1, 1, 22, tzinfo=UTC)))
        assert indicators.drift(session, SINCE)["day"].tolist() == [date(2030, 1, 2)]
