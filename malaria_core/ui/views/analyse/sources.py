"""Bringing pictures into a specimen: from files, a folder, the camera or a watched folder."""

from pathlib import Path

import streamlit as st

from malaria_core.imaging.formats import limits
from malaria_core.laboratory.specimens.watching import SpecimenWatch
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import phrase, tr, translated
from malaria_core.ui import context
from malaria_core.ui.server.uploads import TOO_LARGE
from malaria_core.ui.text import notice
from malaria_core.ui.views.analyse.live import show_pairing
from malaria_core.ui.widgets.components import mount
from malaria_core.ui.widgets.shell import WATCH
from malaria_core.ui.widgets.specimen_bar import remember

_LIVE, _WATCHED = phrase("Live"), phrase("Watched folder")
_SOURCES = (phrase("Files"), phrase("Folder"), _LIVE, phrase("Camera"), _WATCHED)
_FILMS = {
    "": phrase("Recognise each film"),
    "thin": phrase("These are thin films"),
    "thick": phrase("These are thick films"),
}


def take_pictures(entry: Entry | None) -> None:
    """With no specimen chosen, files start a new one."""
    source = st.segmented_control(
        tr("Source"),
        _SOURCES,
        default=_SOURCES[0],
        format_func=translated,
        required=True,
        wrap=True,
        label_visibility="collapsed",
    )
    if source in (_LIVE, _WATCHED) and entry is None:
        notice(tr("Choose a specimen first."))
        return
    if entry and source == _WATCHED:
        with context.reported():
            _watch(entry)
        return

    def open_registered(specimen_id: int) -> None:
        if entry is None:
            remember(specimen_id)

    area = st.container()
    film = st.selectbox(
        tr("Film"),
        list(_FILMS),
        format_func=lambda name: translated(_FILMS[name]),
        key=f"film_{entry.specimen.id if entry else None}",
        label_visibility="collapsed",
    )
    if entry and source == _LIVE:
        with area:
            show_pairing(entry, film or None)
        return
    target = {
        "user": context.user().name,
        "film": film,
        "seen": entry.seen if entry else None,
        "name": entry.specimen.accession if entry else tr("New specimen"),
        "mostBytes": limits.MAX_UPLOAD_BYTES,
        "tooLarge": translated(TOO_LARGE),
    }
    with area:
        data = {"source": source, "target": target}
        mount("uploader", "uploader", data, registered=open_registered)


def _watch(entry: Entry) -> None:
    folder = entry.result.settings.watched_folder
    if not folder:
        notice(tr("A supervisor sets the watched folder in Settings."))
        return
    accession = entry.specimen.accession
    watch = _watch_for(entry, Path(folder))

    @st.fragment(run_every=1)
    def poll() -> None:
        with context.reported():
            context.user(active_now=False)
            watch.collect()
            context.analyst().wanted.set()
        if watch.taken_over:
            notice(tr("Another page now watches the folder, so no picture comes here."), "problem")
            if st.button(tr("Watch it here")):
                del st.session_state[WATCH]
                st.rerun()
        else:
            notice(
                tr(
                    "While this stays open, new pictures in {folder} join specimen {accession}.",
                    folder=folder,
                    accession=accession,
                )
            )
        for problem in watch.problems:
            notice(translated(problem), "problem")

    poll()


def _watch_for(entry: Entry, folder: Path) -> SpecimenWatch:
    """The tab's watch, if it is still for this specimen and patient. Otherwise a new one."""
    earlier: SpecimenWatch | None = st.session_state.get(WATCH)
    if earlier and earlier.is_for(entry.specimen, folder) and earlier.resume():
        return earlier
    watch = SpecimenWatch(context.store(), context.user().name, entry.seen, folder, earlier)
    st.session_state[WATCH] = watch
    return watch
