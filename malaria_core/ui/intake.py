"""Bringing pictures into a specimen: from files, a folder, the camera or a watched folder."""

import secrets
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, Literal, cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from malaria_core.files import PictureFile, is_picture
from malaria_core.laboratory.fields import add_fields
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens import register
from malaria_core.laboratory.watching import FolderWatch
from malaria_core.records import Rejection
from malaria_core.ui import context
from malaria_core.ui.specimen_bar import remember
from malaria_core.ui.text import notice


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
    files, box = list[PictureFile](), st.empty()
    if source == "Camera":
        if photo := box.camera_input("Photograph the field", key=key, resolution="1080p"):
            files = [PictureFile(f"camera {datetime.now():%Y-%m-%d %H.%M.%S}.jpg", _taken(photo))]
    elif source == "Watched folder":
        _watch(specimen_id)
    else:
        many: Literal["directory", True] = "directory" if source == "Folder" else True
        uploads = box.file_uploader(
            "Photographs of a thin film", accept_multiple_files=many, key=key
        )
        files = [PictureFile(upload.name, _taken(upload)) for upload in uploads]
        if source == "Folder":
            files = [file for file in files if is_picture(PurePosixPath(file.name))]
    if files:
        _analyse(specimen_id, files, box)
    for rejection in st.session_state.get("rejected", {}).get(specimen_id, []):
        notice(f"{rejection.file} was not analysed. {rejection.reason}", "problem")


def _taken(upload: UploadedFile) -> bytes:
    """Streamlit would otherwise keep a whole day's uploads in memory until the tab is closed."""
    if run := get_script_run_ctx():
        cast(Any, run.uploaded_file_mgr).remove_file(run.session_id, upload.file_id)
    return upload.getvalue()


def _analyse(specimen_id: int | None, files: list[PictureFile], box: DeltaGenerator) -> None:
    """The progress bar takes the place of the upload box, so that nothing more is dropped on it."""
    store, user = context.store(), context.user().name
    specimen_id = specimen_id or register(
        store, user, f"Unlabelled {datetime.now():%Y-%m-%d %H:%M} {secrets.token_hex(2)}"
    )
    rejected: list[Rejection] = []
    state, results = st.session_state, add_fields(store, user, specimen_id, files)
    try:
        state.update(uploads=state.get("uploads", 0) + 1, rejected={specimen_id: rejected})
        remember(specimen_id)
        box.progress(0.0)
        for number, result in enumerate(results, 1):
            if isinstance(result, Rejection):
                rejected.append(result)
            box.progress(number / len(files), f"Analysed {number} of {len(files)}")
    finally:
        # A click elsewhere interrupts the page at its next drawing; the upload must not be lost.
        rejected += [result for result in results if isinstance(result, Rejection)]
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
                _analyse(specimen_id, arrivals, st.empty())

    poll()
