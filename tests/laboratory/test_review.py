from concurrent.futures import ThreadPoolExecutor

import pytest

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.admin import logbook
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.review import decisions, picking, queue
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.specimens.watching import FolderWatch
from malaria_core.laboratory.worklist import State, worklist
from malaria_core.store.tables import CellRow, User
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    entry,
    give,
    signed_specimen,
    specimen_with,
    tally,
    undo,
    waiting,
)


def log(store, **chosen):
    with store.read() as session:
        rows = logbook.decisions(session, logbook.LogFilter(**chosen))
        return [dict(zip(logbook.DECISION_COLUMNS, row, strict=True)) for row in rows]


def test_the_count_follows_the_verdicts(store):
    specimen_id = specimen_with(store, uninfected=996, ring=3, unsure=1, leukocyte=2)
    assert entry(store, specimen_id).result.headline == "Provisional: 0% to 0.30%"
    for row, verdict in zip(
        waiting(store, specimen_id), ["ring", "howell_jolly", "leukocyte", "schizont"], strict=True
    ):
        give(store, row, verdict)
    assert tally(store, specimen_id) == Tally(1, 999, {"ring": 1, "schizont": 1})
    (logged,) = log(store, verdict="leukocyte")
    assert (logged["user"], logged["model"], logged["model_label"]) == (
        "first",
        "test-model",
        "ring",
    )


def test_a_double_click_decides_once(store):
    row, _ = waiting(store, specimen_with(store, uninfected=5, ring=2))
    give(store, row, "ring")
    give(store, row, "ring")
    assert len(log(store)) == 1


def test_of_eight_reviewers_at_once_one_wins_and_the_rest_are_told(any_store):
    store = any_store
    (row,) = waiting(store, specimen_with(store, uninfected=5, ring=1))
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(give, store, row, "ring", User(name=f"user {n}")) for n in range(8)]
    assert sum(isinstance(one.exception(), ConflictError) for one in tries) == 7
    assert len(log(store)) == 1


def test_a_page_is_saved_and_undone_as_a_whole(store):
    specimen_id = specimen_with(store, uninfected=5, unsure=3)
    rows = waiting(store, specimen_id)
    page = [decisions.Verdict(row.id, 0, "uninfected") for row in rows]
    give(store, rows[2], "platelet", SECOND)
    with pytest.raises(ConflictError, match="second has just marked"):
        decisions.decide(store, FIRST, specimen_id, page, singly=False)
    assert len(waiting(store, specimen_id)) == 2
    decisions.decide(store, FIRST, specimen_id, page[:2], singly=False)
    undo(store, specimen_id, FIRST)
    assert len(waiting(store, specimen_id)) == 2
    assert [line["how"] for line in log(store)] == ["undo", "undo", "gallery", "gallery", "single"]


def test_an_undo_cannot_remove_someone_elses_later_verdict(store):
    specimen_id = specimen_with(store, uninfected=5, ring=1)
    give(store, waiting(store, specimen_id)[0], "unsure")
    give(store, waiting(store, specimen_id, BOSS)[0], "ring", BOSS)
    with pytest.raises(ConflictError, match="boss has since decided"):
        undo(store, specimen_id, FIRST)


def test_the_first_parasite_is_confirmed_singly(store):
    specimen_id = specimen_with(store, uninfected=5, ring=2)
    first, second = waiting(store, specimen_id)
    page = [decisions.Verdict.on(first, "ring"), decisions.Verdict.on(second, "platelet")]
    assert decisions.decide(store, FIRST, specimen_id, page, singly=False) == page[:1]
    assert [row.id for row in waiting(store, specimen_id)] == [first.id]
    second.revision = 1
    give(store, first, "ring")
    give(store, second, "ring", singly=False)
    first.revision = 1
    give(store, first, "platelet")
    with store.read() as session:
        assert queue.needing_single_view(session, specimen_id, []).id == second.id


def test_unsure_goes_to_a_supervisor(store):
    specimen_id = specimen_with(store, uninfected=5, ring=1)
    give(store, waiting(store, specimen_id)[0], "unsure")
    assert (waiting(store, specimen_id), entry(store, specimen_id).state) == (
        [],
        State.WITH_SUPERVISOR,
    )
    (row,) = waiting(store, specimen_id, BOSS)
    with pytest.raises(RuleError, match="supervisor"):
        give(store, row, "ring", SECOND)


@pytest.mark.parametrize(("on_a_cell", "red_cells"), [(True, 600), (False, 601)])
def test_a_click_adds_a_missed_parasite(store, on_a_cell, red_cells):
    specimen_id = specimen_with(store, uninfected=600)
    with store.read() as session:
        (field,) = fields_of(session, specimen_id)
        target = cells_of(session, field)[7]
    place = (target.x + 3, target.y) if on_a_cell else (2, 2)
    cell_id = picking.pick_out(store, field.id, *place)
    assert picking.pick_out(store, field.id, *place) == cell_id
    with store.read() as session:
        row = session.get(CellRow, cell_id)
    give(store, row, "ring")
    assert tally(store, specimen_id) == Tally(1, red_cells, {"ring": 1})
    undo(store, specimen_id, FIRST)
    assert entry(store, specimen_id).result.headline == "No parasites seen in 600 red cells"


def test_the_worklist_puts_the_possible_alerts_first_and_searches_as_text(store):
    signed = signed_specimen(store, uninfected=500)
    mild, urgent = (
        specimen_with(store, "50%", uninfected=600, ring=1),
        specimen_with(store, uninfected=90, ring=5),
    )
    with store.read() as session:
        assert [one.specimen.id for one in worklist(session)] == [urgent, mild, signed]
        assert [one.specimen.id for one in worklist(session, "%")] == [mild]


def test_a_watched_folder_gives_each_new_finished_picture_once(tmp_path):
    (tmp_path / "earlier.jpg").write_bytes(b"another specimen")
    watch = FolderWatch(tmp_path)
    (tmp_path / "new.JPG").write_bytes(b"half")
    (tmp_path / "._new.jpg").write_bytes(b"junk")
    assert watch.arrivals() == []
    (tmp_path / "new.JPG").write_bytes(b"half and half")
    assert watch.arrivals() == []
    assert [file.read() for file in watch.arrivals()] == [b"half and half"]
    assert watch.arrivals() == []


def test_undo_takes_back_only_the_action_that_was_on_screen(store):
    specimen_id = specimen_with(store, uninfected=5, unsure=2)
    first, second = waiting(store, specimen_id)
    give(store, first, "platelet")
    with store.read() as session:
        (offered,) = decisions.undoable(session, specimen_id, FIRST)
    give(store, second, "uninfected")  # in another tab
    with pytest.raises(ConflictError, match="no longer your last"):
        decisions.undo(store, FIRST, specimen_id, offered.action)
    assert waiting(store, specimen_id) == []


def test_a_field_that_was_excluded_meanwhile_takes_no_verdict_and_no_second_exclusion(store):
    (row,) = waiting(store, specimen_with(store, uninfected=5, ring=1))
    set_excluded(store, SECOND, row.field_id, "wrong slide", excluded=True)
    with pytest.raises(ConflictError, match="excluded field"):
        give(store, row, "ring")
    with pytest.raises(ConflictError, match="excluded already"):
        set_excluded(store, FIRST, row.field_id, "blurred", excluded=True)
