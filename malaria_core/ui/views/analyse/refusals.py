"""The pictures that were refused, and the frames and tiles that were left out."""

from collections import Counter, defaultdict

import streamlit as st

from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.specimens.fields import fields_of, rejections_of
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import tr, translated, trn
from malaria_core.pipeline import no_part_usable
from malaria_core.records import Rejection
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.unfolding import whole_of


def show_refusals(entry: Entry) -> None:
    """The latest first, together by reason. The specimen's warnings count the dismissed too."""
    specimen_id = entry.specimen.id
    with context.store().read() as session:
        rejections = rejections_of(session, specimen_id)
        skipped = events_of(session, specimen_id, Action.PART_SKIPPED)
        used = {whole_of(field.file) for field in fields_of(session, specimen_id)}
    key = f"dismissed_{specimen_id}"
    dismissed_files, dismissed_parts = st.session_state.get(key, (0, 0))
    shown = rejections[dismissed_files:]
    reasons_of: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for event in skipped[dismissed_parts:]:
        reasons_of[whole_of(event.detail["file"])][event.reason] += 1
    with st.container(key="refusals"):
        for name, reasons in reasons_of.items():
            reason = reasons.most_common(1)[0][0]
            if name in used or entry.specimen.waiting:
                _show_left_out(name, reasons.total(), reason)
            else:
                shown.append(Rejection(name, no_part_usable(reason)))
        _show_rejections(shown)
    with st.container():  # always there, so that what follows keeps its place
        if shown or reasons_of:
            drawn = {key: (len(rejections), len(skipped))}
            st.button(
                tr("Dismiss"), key=f"{key}_button", on_click=st.session_state.update, args=(drawn,)
            )


def _show_left_out(name: str, count: int, reason: str) -> None:
    notice(
        trn(
            "{file}: {n:,} part was left out. {reason}",
            "{file}: {n:,} parts were left out, most for this reason. {reason}",
            count,
            file=name,
            reason=translated(reason),
        )
    )


def _show_rejections(rejections: list[Rejection]) -> None:
    files_by_reason = defaultdict(list)
    for rejection in reversed(rejections):
        files_by_reason[translated(rejection.reason)].append(rejection.file)
    for reason, files in files_by_reason.items():
        if len(files) == 1:
            text = tr("{file} was not analysed. {reason}", file=files[0], reason=reason)
        else:
            text = tr(
                "{count:,} were not analysed. {reason} They are {names}.",
                count=len(files),
                reason=reason,
                names=", ".join(reversed(files)),
            )
        notice(text, "problem")
