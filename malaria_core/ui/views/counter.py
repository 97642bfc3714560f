"""The counter for someone who reads a thick film at the eyepiece."""

from typing import Any

import streamlit as st

from malaria_core.errors import ConflictError
from malaria_core.films.thin.labels import ASEXUAL_STAGES
from malaria_core.laboratory.reports.counter import counter_state
from malaria_core.laboratory.specimens import eyepiece
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE, EyepieceCount
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.components import mount


def show_counter(entry: Entry) -> None:
    """The keys, or why they cannot be used, and what else can be done with the count."""
    count = eyepiece.count_of(entry.specimen)
    if not entry.changeable:
        headline(tr("Void") if entry.specimen.void else translated(entry.conclusion.headline))
        if entry.specimen.locked:
            notice(tr("The report is signed. Open an amendment on the Result page to count again."))
        return
    if count and count.finished:
        _finished(entry, count)
    elif count and count.user != context.user().name:
        notice(tr("{user} is counting this film.", user=count.user))
        _resume(entry, tr("Take over the count"))
    else:
        _keys(entry)
    _discard(entry)


def _keys(entry: Entry) -> None:
    @context.action
    def finish(asked: dict[str, Any]) -> None:
        if asked["seen"][0] != entry.specimen.id:
            raise ConflictError("That specimen is no longer shown. Its count is kept, unfinished.")
        seen = Seen(*asked["seen"])
        eyepiece.finish(context.store(), context.user(), seen, asked["presses"], asked["stages"])

    specimen = entry.specimen
    data = {
        "user": context.user().name,
        "seen": entry.seen,
        "name": specimen.accession,
        # The ids of a demo, or of a restored store, may be used again.
        "identity": f"{specimen.id} {specimen.received_at.isoformat()}",
        "stages": {stage: translated(stage) for stage in ASEXUAL_STAGES},
        "named": specimen.eyepiece.get("stages", []),
        "state": counter_state(context.store(), specimen.id),
    }
    mount("counter", "counter", data, finished=finish, begun=lambda _: None)
    assumed = entry.result.settings.assumed_white_cells_per_ul
    st.caption(
        tr(
            "The density uses the patient's {cells:,} white cells per µL.",
            cells=specimen.white_cells_per_ul,
        )
        if specimen.white_cells_per_ul
        else tr(
            "The density assumes {cells:,} white cells per µL. If you know the patient's own "
            "count, enter it on the Result page, under Correct this specimen.",
            cells=assumed,
        )
    )


def _finished(entry: Entry, count: EyepieceCount) -> None:
    film = entry.result.films[EYEPIECE]
    headline(
        *map(translated, [film.finding[0].upper() + film.finding[1:], *film.details]),
        tr("Counted by {user}.", user=count.user),
    )
    with st.container(horizontal=True):
        if st.button(tr("Go to the result"), type="primary"):
            context.go_to("result", entry.specimen.id)
        _resume(entry, tr("Go on counting"))


def _resume(entry: Entry, label: str) -> None:
    @context.action
    def resume() -> None:
        eyepiece.resume(context.store(), context.user(), entry.seen)

    st.button(label, key="resume_{}_{}".format(*entry.seen), on_click=resume)


def _discard(entry: Entry) -> None:
    key = "discard_{}_{}".format(*entry.seen)

    @context.action
    def discard() -> str:
        reason = st.session_state[f"{key}_reason"]
        eyepiece.discard(context.store(), context.user(), entry.seen, reason)
        return tr("The count is discarded.")

    with st.expander(tr("Discard this count"), key=f"{key}_open"), st.form(key, border=False):
        st.text_input(tr("Reason for discarding"), key=f"{key}_reason")
        st.form_submit_button(tr("Discard the count"), on_click=discard)
