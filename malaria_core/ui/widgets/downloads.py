"""Buttons for files that are made only when they are asked for."""

from collections.abc import Callable

import streamlit as st

from malaria_core.language import reader, speaking
from malaria_core.system.spreadsheet import Sheet


def download(
    label: str, name: str, content: Callable[[], bytes], *, disabled: bool = False
) -> None:
    """The file is made in another thread, which is told this page's language."""
    asking = reader()

    def made() -> bytes:
        with speaking(*asking):
            return content()

    st.download_button(label, made, name, on_click="ignore", disabled=disabled)


def sheet_downloads(stem: str, sheet: Callable[[], Sheet]) -> None:
    """A table as CSV and as XLSX."""
    download("CSV", f"{stem}.csv", lambda: sheet().csv())
    download("XLSX", f"{stem}.xlsx", lambda: sheet().xlsx())
