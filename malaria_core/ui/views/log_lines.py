"""The entries of the logs, in words."""

import json
from datetime import datetime
from typing import Any

from malaria_core.films.registry import KINDS
from malaria_core.laboratory.admin.accounts import MACHINE
from malaria_core.laboratory.events import REFUSALS
from malaria_core.laboratory.settings import PERCENTAGES, Settings, title_of
from malaria_core.laboratory.specimens.verdict_log import PROGRAM, How
from malaria_core.language import date_and_time, number, phrase, tr, translated
from malaria_core.ui.widgets.cell_view import chance

VERDICT_NAMES = {
    verdict: name for kind in KINDS.values() for verdict, name in kind.verdict_names.items()
}
_LABEL_NAMES = {label: name for kind in KINDS.values() for label, name in kind.label_names.items()}
_NOT_PEOPLE = (MACHINE.name, PROGRAM)
_HOW = {
    How.SINGLE: phrase("Seen alone"),
    How.GALLERY: phrase("On a page"),
    How.AUDIT: phrase("In an audit"),
    How.CARRIED: phrase("From another picture"),
}
_OUR_WORDS = {
    "film": phrase("Film"),
    "mixed_species": phrase("In the mixture"),
    "outcome": phrase("Outcome"),
    "rapid_test": phrase("Rapid test"),
    "sex": phrase("Sex"),
    "species": phrase("Species"),
    "stages": phrase("Stages"),
    "thick_film": phrase("Thick film"),
    "verdict": phrase("Verdict"),
}
"""The facts of an event whose values are the program's own words."""
_TIMES = {"at": phrase("Time"), "taken_at": phrase("Time taken")}
_FACTS = _OUR_WORDS | _TIMES | {
    "accession": phrase("Accession number"),
    "active": phrase("Active"),
    "age_months": phrase("Age in months"),
    "arm": phrase("Arm"),
    "audit": phrase("Audit"),
    "faults": phrase("Faults"),
    "fields": phrase("Fields"),
    "file": phrase("File"),
    "files": phrase("Files"),
    "gametocyte": phrase("Gametocytes"),
    "hours": phrase("Hours"),
    "identified": phrase("With identifiers"),
    "marked": phrase("Parasites marked"),
    "may_sign": phrase("May sign"),
    "name": phrase("Name"),
    "parasite": phrase("Parasites"),
    "patient": phrase("Patient"),
    "pictures": phrase("Pictures"),
    "pregnant": phrase("Pregnant"),
    "red_cells_per_ul": phrase("Red cells per µL"),
    "slides": phrase("Slides"),
    "specimens": phrase("Specimens"),
    "study": phrase("Study"),
    "supervisor": phrase("Supervisor"),
    "told": phrase("Who was telephoned"),
    "version": phrase("Version"),
    "ward": phrase("Ward"),
    "white_cells": phrase("White cells"),
    "white_cells_per_ul": phrase("White cells per µL"),
}  # fmt: skip
"""Any other, but for a setting, is a technical detail."""


def decision_line(entry: dict[str, Any], in_detail: bool) -> dict[str, object]:
    """From a row of `logbook.DECISION_COLUMNS`."""
    is_our_note = entry["how"] in (How.AUDIT, How.CARRIED)
    probability = entry["p_parasitized"]
    line = _who_and_when(entry) | {
        tr("Cell"): entry["cell"],
        tr("Verdict"): translated(VERDICT_NAMES.get(entry["verdict"], "")),
        tr("Model's label"): translated(_LABEL_NAMES.get(entry["model_label"], "")),
        tr("Chance of a parasite"): "" if probability is None else chance(probability),
        tr("How"): translated(_HOW[entry["how"]])
        if entry["how"] in _HOW
        else tr("Undoes entry {entry}", entry=entry["undoes"]),
        tr("Note"): translated(entry["note"]) if is_our_note else entry["note"],
    }
    return line | ({tr("File"): entry["field"], tr("Model"): entry["model"]} if in_detail else {})


def event_line(entry: dict[str, Any], in_detail: bool) -> dict[str, object]:
    """From a row of `logbook.EVENT_COLUMNS`."""
    action = translated(entry["action"])
    is_our_reason = entry["action"] in REFUSALS
    line = _who_and_when(entry) | {
        tr("Event"): action[:1].upper() + action[1:],
        tr("Facts"): facts_in_words(json.loads(entry["detail"] or "{}")),
        tr("Reason"): translated(entry["reason"]) if is_our_reason else entry["reason"],
    }
    return line | ({tr("As stored"): entry["detail"]} if in_detail else {})


def _who_and_when(entry: dict[str, Any]) -> dict[str, object]:
    return {
        tr("Entry"): entry["entry"],
        tr("Time"): date_and_time(datetime.fromisoformat(entry["time"])),
        tr("User"): translated(entry["user"]) if entry["user"] in _NOT_PEOPLE else entry["user"],
        tr("Accession"): entry["accession"],
    }


def facts_in_words(detail: dict[str, Any]) -> str:
    """Such as "Patient: A1 → A7". Where an event says what changed, the rest is left out."""
    was, now = detail.get("was", {}), detail.get("now", detail)
    facts = []
    for key in was or now:
        if title := title_of(key) if key in Settings.model_fields else _FACTS.get(key):
            values = " → ".join(_value(key, state.get(key)) for state in (was, now) if state)
            facts.append(tr("{name}: {value}", name=translated(title), value=values))
    return "; ".join(facts)


def _value(key: str, value: Any) -> str:
    if value in (None, "", []):
        return tr("none")
    if isinstance(value, list):
        return ", ".join(_value(key, one) for one in value)
    if isinstance(value, bool):
        return tr("yes") if value else tr("no")
    if isinstance(value, int | float):
        return number(100 * value if key in PERCENTAGES else value, ",.10g")
    if key in _TIMES:
        return date_and_time(datetime.fromisoformat(value))
    if key == "verdict":
        return translated(VERDICT_NAMES[value])
    return translated(value) if key in _OUR_WORDS else str(value)
