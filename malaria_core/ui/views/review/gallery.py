"""The review of a page of cells that the model labelled alike."""

from typing import Any

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.ranking import PAGE_SIZE
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.cell_view import mount_verdicts
from malaria_core.ui.widgets.components import data_url


def show_gallery(waiting: list[CellRow]) -> None:
    """The first page of the cells that share the first one's film and label."""
    first = waiting[0]
    kind = film_kind(first.field.film)
    label = str(first.label)
    group = [
        row
        for row in waiting
        if (row.field.film, row.label) == (kind.name, label) and row.verdict is None
    ]
    page = group[:PAGE_SIZE]
    cells = f"these {len(page)} of {len(group)}" if len(group) > 1 else "this cell"
    simulated = " Simulated pictures." if any(row.field.simulated for row in page) else ""
    notice(
        f"{kind.title}: the model's label is {kind.label_names[label].lower()} for {cells}. "
        f"Correct what is wrong, then confirm. Each % is the chance of a parasite.{simulated}"
    )
    proposed = kind.proposed_verdict(label)
    data = {
        "specimen": first.specimen_id,
        "proposed": proposed,
        "cells": [_tile(row, kind.verdict_names[proposed]) for row in page],
    }
    mount_verdicts("gallery", kind, data, _confirm, opened=open_cell)


def open_cell(cell_id: int) -> None:
    """For a callback: show this cell alone."""
    st.query_params["cell"] = str(cell_id)


def _tile(row: CellRow, verdict_name: str) -> dict[str, Any]:
    return {
        "id": row.id,
        "revision": row.revision_shown,
        "digest": row.field.digest[:8],
        "caption": f"{verdict_name}\n(parasite {row.p_parasitized:.0%})",
        "picture": data_url(cell_picture(context.store(), row.field, row.x, row.y)),
    }


@context.action
def _confirm(page: dict[str, Any]) -> str | None:
    given = [decisions.Verdict(*verdict) for verdict in page["verdicts"]]
    held = decisions.decide(context.store(), context.user(), page["specimen"], given, singly=False)
    if not held:
        return None
    open_cell(held[0].cell_id)
    return "The page is saved, but not its parasites: a first parasite is confirmed singly."
