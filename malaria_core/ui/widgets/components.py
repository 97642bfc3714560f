"""The browser-side parts. Their code is fixed; whatever varies reaches them as data."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st


@cache
def source(file: str) -> str | None:
    path = Path(__file__).parents[1] / "browser" / file
    return path.read_text(encoding="utf-8") if path.exists() else None


@cache
def component(name: str) -> Any:
    html = source(f"{name}.html") or f'<div class="{name}"></div>'
    return st.components.v2.component(
        name, html=html, css=source(f"{name}.css"), js=source(f"{name}.js")
    )


def data_url(picture: bytes, kind: str = "jpeg") -> str:
    """A small picture travels with the page, so that it appears with it and has no address."""
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def table(
    key: str, rows: Sequence[Mapping[str, object]], values: Sequence[Any] | None = None
) -> Any:
    """Rows as plain text. With `values`, one for each row, returns that of a row just clicked."""
    if not rows:
        return None
    texts = [["" if value is None else str(value) for value in row.values()] for row in rows]
    data = {"columns": list(rows[0]), "rows": texts, "values": values}
    return component("table")(key=key, data=data, on_chosen_change=lambda: None).chosen
