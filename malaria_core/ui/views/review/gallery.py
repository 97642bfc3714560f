"""The review of a page of cells that the model labelled alike."""

from typing import Any

import streamlit as st

from malaria_core.films.kind import FilmKind
from malaria_core.films.registry import film_kind
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.language import tr, translated, trn
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.cell_view import chance, mount_verdicts, simulated_note
from malaria_core.ui.widgets.components import data_url


def show_gallery(page: list[CellRow], more_alike: int) -> None:
    """`more_alike` is the number of cells with the same label that wait behind this page."""
    first = page[0]
    kind = film_kind(first.field.film)
    label = str(first.label)
    sentences = [
        trn(
            "{film}: the model labels this cell “{label}”.",
            "{film}: the model labels these {n} cells “{label}”.",
            len(page),
            film=translated(kind.title),
            label=translated(kind.label_names[label]),
        ),
        tr("Select and correct any that is wrong, then confirm."),
        trn("{n:,} more follows.", "{n:,} more follow.", more_alike) if more_alike else "",
        simulated_note(row.field for row in page),
    ]
    notice(" ".join(filter(None, sentences)))
    proposed = kind.proposed_verdict(label)
    data = {
        "specimen": first.specimen_id,
        "proposed": proposed,
        "cells": [_tile(row, kind, proposed) for row in page],
    }
    mount_verdicts("gallery", kind, data, _confirm, opened=open_cell)


def open_cell(cell_id: int) -> None:
    """For a callback: show this cell alone."""
    st.query_params["cell"] = str(cell_id)


def _tile(row: CellRow, kind: FilmKind, proposed: str) -> dict[str, Any]:
    figure = chance(row.p_parasitized or 0)
    below = (
        tr("chance {figure}", figure=figure)
        if proposed == "parasite"
        else tr("parasite chance {figure}", figure=figure)
    )
    return {
        "id": row.id,
        "revision": row.revision_shown,
        "digest": row.field.digest[:8],
        "caption": f"{translated(kind.verdict_names[proposed])}\n{below}",
        "picture": data_url(cell_picture(context.store(), row.field, row.x, row.y)),
    }


@context.action
def _confirm(page: dict[str, Any]) -> str | None:
    given = [decisions.Verdict(*verdict) for verdict in page["verdicts"]]
    held = decisions.decide(context.store(), context.user(), page["specimen"], given, singly=False)
    if not held:
        return None
    open_cell(held[0].cell_id)
    return tr("The page is saved, but not its parasites. A first parasite must be confirmed alone.")
