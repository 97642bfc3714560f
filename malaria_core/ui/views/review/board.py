"""All of a film's decided cells, by class, for naming the species and for putting stages right."""

from collections.abc import Sequence
from typing import Any

from malaria_core.errors import RuleError
from malaria_core.films.kind import FilmKind
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import translated, trn
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.widgets.cell_view import mount_verdicts


def show_board(entry: Entry, kind: FilmKind, decided: Sequence[CellRow]) -> None:
    """The classes come in the order of the film's verdicts, which is that of the life cycle."""
    groups = [
        {
            "name": translated(name),
            "cells": [_tile(row) for row in decided if row.verdict == verdict],
        }
        for verdict, name in kind.verdict_names.items()
    ]
    data = {
        "specimen": entry.specimen.id,
        "editable": entry.changeable,
        "groups": [group for group in groups if group["cells"]],
    }

    def look_closer(cell_id: int) -> None:
        context.go_to("review", entry.specimen.id, cell=cell_id)

    mount_verdicts("board", kind, data, _relabel, opened=look_closer)


def _tile(row: CellRow) -> dict[str, Any]:
    return {"id": row.id, "revision": row.revision_shown, "picture": f"/field/cell/{row.id}"}


@context.action
def _relabel(chosen: dict[str, Any]) -> str:
    given = [decisions.Verdict(*verdict) for verdict in chosen["verdicts"]]
    store = context.store()
    user = context.user()
    if decisions.decide(store, user, chosen["specimen"], given, singly=False):
        raise RuleError(
            "Nothing was saved, because a first parasite must be confirmed alone. Select the "
            "cell, and press Look closer."
        )
    return trn(
        "{n:,} verdict is changed. The Review page can undo this.",
        "{n:,} verdicts are changed. The Review page can undo this.",
        len(given),
    )
