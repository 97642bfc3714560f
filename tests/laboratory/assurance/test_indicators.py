from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.worklist import State
from tests.laboratory.assurance.steps import SINCE
from tests.support import FIRST, SECOND, give, specimen_with, waiting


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
