import re
import shutil
from pathlib import Path

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin import logbook
from malaria_core.laboratory.events import REFUSALS, log_event
from malaria_core.language import speaking
from malaria_core.store.database import Store
from malaria_core.system.paths import typed_folder
from malaria_core.ui.views.log_lines import decision_line, event_line
from malaria_core.ui.widgets.cell_view import chance
from tests.support import correct, give, set_settings, specimen_with, undo, waiting

RELEASED = sorted((Path(__file__).parents[1] / "store" / "released").glob("*.zip"))


def lines(store):
    everything = logbook.LogFilter()
    with store.read() as session:
        return [
            [
                line_of(dict(zip(columns, row, strict=True)), False)
                for row in read(session, everything)
            ]
            for line_of, columns, read in (
                (decision_line, logbook.DECISION_COLUMNS, logbook.decisions),
                (event_line, logbook.EVENT_COLUMNS, logbook.events),
            )
        ]


def test_the_logs_are_put_into_words(store):
    specimen_id = specimen_with(store, "A1", unsure=1)
    give(store, waiting(store, specimen_id)[0], "leukocyte")
    undo(store, specimen_id)
    correct(store, specimen_id, patient="A7", red_cells_per_ul=4_000_000)
    set_settings(store, severe_share=0.07)
    (undone, given), (settings, correction, *_) = lines(store)
    assert (given["Verdict"], given["Model's label"]) == ("White cell", "Uninfected")
    assert undone["How"] == f"Undoes entry {given['Entry']}"
    assert correction["Facts"] == "Patient: A1 → A7; Red cells per µL: none → 4,000,000"
    assert settings["Facts"] == "Alert threshold, % parasitaemia: 2 → 7"


@pytest.mark.parametrize("action", REFUSALS)
def test_our_reason_for_a_refusal_is_shown_in_the_readers_language(store, action):
    dark = "The picture is too dark. Turn up the lamp and photograph it again."
    with store.write() as session:
        log_event(session, "first", action, reason=dark, file="a.jpg")
    with speaking("fr"):
        _, (refusal,) = lines(store)
    assert any(str(text).startswith("L’image est trop sombre.") for text in refusal.values())


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
def test_an_older_stores_logs_show_no_stored_form(released, tmp_path):
    shutil.unpack_archive(released, tmp_path)
    store = Store(tmp_path)
    decisions, events = lines(store)
    store.close()
    assert decisions and any(event["Facts"] for event in events)
    for line in (*decisions, *events):
        assert not re.search(r"[{}]|leukocyte|\d{9}|\de-", " ".join(map(str, line.values())))


def test_a_chance_never_reads_as_a_certainty():
    figures = [chance(one) for one in (0, 8.4e-7, 0.01, 0.20782299999999998, 0.99, 0.996, 1)]
    assert figures == ["<1%", "<1%", "1%", "21%", "99%", ">99%", ">99%"]


def test_a_folder_is_taken_with_the_quotes_that_windows_copies(tmp_path):
    assert typed_folder(f' "{tmp_path}" ') == typed_folder(str(tmp_path)) == tmp_path
    for relative in ("", "backups"):
        with pytest.raises(RuleError, match="full path"):
            typed_folder(relative)
