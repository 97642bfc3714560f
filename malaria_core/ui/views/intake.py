"""Bringing pictures into a specimen: from files, a folder, the camera or a watched folder."""

from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, Literal, cast

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from malaria_core.files import PictureFile, is_picture, unpacked
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.fields import rejections_of
from malaria_core.laboratory.specimens.intake import submit
from malaria_core.laboratory.specimens.registration import register_unlabelled
from malaria_core.laboratory.specimens.revisions import Seen, get_specimen
from malaria_core.laboratory.specimens.watching import FolderWatch
from malaria_core.ui import context
from malaria_core.ui.widgets.specimen_bar import remember
from malaria_core.ui.widgets.text import notice

_REJECTIONS_SHOWN = 10


def take_pictures(specimen_id: int | None) -> None:
    """With no specimen chosen, the pictures start a new one."""
    source = st.segmented_control(
        "Source",
        ["Files", "Folder", "Camera", "Watched folder"],
        default="Files",
        required=True,
        wrap=True,
        label_visibility="collapsed",
    )
    if source != "Watched folder":
        st.session_state.pop("watch", None)
    # A fresh key empties the box once its pictures are stored.
    key = f"upload_{source}_{st.session_state.get('uploads', 0)}"
    files = list[PictureFile]()
    if source == "Camera":
        if photo := st.camera_input("Photograph the field", key=key, resolution="1080p"):
            files = [PictureFile(f"camera {datetime.now():%Y-%m-%d %H.%M.%S}.jpg", _taken(photo))]
    elif source == "Watched folder":
        _watch(specimen_id)
    else:
        many: Literal["directory", True] = "directory" if source == "Folder" else True
        uploads = st.file_uploader(
            "Photographs of a thin film", accept_multiple_files=many, key=key
        )
        files = [PictureFile(upload.name, _taken(upload)) for upload in uploads]
        if source == "Folder":
            files = [file for file in files if is_picture(file, PurePosixPath(file.name))]
    if files:
        _submit(specimen_id, unpacked(files))


@st.fragment(run_every=0.3)
def show_progress(specimen_id: int, waiting: int) -> None:
    """`waiting` is what the page was drawn with. It is drawn again when the last is done."""
    with context.store().read() as session:
        left = get_specimen(session, specimen_id).waiting
    if not left:
        st.rerun()
    st.progress(
        max(0, 1 - left / waiting),
        f"Analysing: {left} pictures to go. You may leave this page.",
    )
    if problem := context.analyst().problem:
        notice(problem, "problem")


def show_rejections(specimen_id: int) -> None:
    with context.store().read() as session:
        rejections = rejections_of(session, specimen_id)
    for rejection in rejections[-_REJECTIONS_SHOWN:]:
        notice(f"{rejection.file} was not analysed. {rejection.reason}", "problem")
    if len(rejections) > _REJECTIONS_SHOWN:
        st.caption("Earlier refusals are in the log, under Other events.")


def _taken(upload: UploadedFile) -> bytes:
    """Streamlit would otherwise keep a whole day's uploads in memory until the tab is closed."""
    if run := get_script_run_ctx():
        cast(Any, run.uploaded_file_mgr).remove_file(run.session_id, upload.file_id)
    return upload.getvalue()


def _submit(specimen_id: int | None, files: list[PictureFile]) -> None:
    """Nothing is drawn before the pictures are stored, so no click can come between."""
    store, user = context.store(), context.user().name
    specimen_id = specimen_id or register_unlabelled(store, user)
    with store.read() as session:
        seen = Seen.of(get_specimen(session, specimen_id))
    try:
        submit(store, user, seen, files)
        context.analyst().wanted.set()
    finally:
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        remember(specimen_id)
    st.rerun()


def _watch(specimen_id: int | None) -> None:
    folder = read_settings(context.store()).watched_folder
    if not folder or not specimen_id:
        notice(
            "Choose a specimen first."
            if folder
            else "A supervisor sets the watched folder in Settings."
        )
        return
    if st.session_state.get("watch", (None,))[0] != (specimen_id, folder):
        st.session_state["watch"] = ((specimen_id, folder), FolderWatch(Path(folder)))
    notice(f"While this stays open, new pictures in {folder} join this specimen.")

    @st.fragment(run_every=1)
    def poll() -> None:
        with context.reported():
            context.user(active_now=False)
            if arrivals := st.session_state["watch"][1].arrivals():
                _submit(specimen_id, arrivals)

    poll()
