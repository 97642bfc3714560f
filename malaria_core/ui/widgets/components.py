"""The browser-side parts. Their code is fixed; whatever varies reaches them as data."""

import base64
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st

from malaria_core.language import browser_html, browser_script, reader


@cache
def source(file: str) -> str | None:
    """The text of a file in the `browser` folder, if there is one."""
    path = Path(__file__).parents[1] / "browser" / file
    return path.read_text(encoding="utf-8") if path.exists() else None


@cache
def _component(name: str, language: str) -> Any:
    html = source(f"{name}.html") or f'<div class="{name}"></div>'
    script = f"{source('common.js')}\n{source('devices.js')}\n{source(f'{name}.js')}"
    style = f"{source('common.css')}\n{source(f'{name}.css') or ''}"
    return st.components.v2.component(
        f"{name}_{language}", html=browser_html(html), css=style, js=browser_script(script)
    )


def mount(name: str, key: str, data: Any = None, **handlers: Callable[[Any], object]) -> Any:
    """Draw a component. Each handler is a callback, which gets what its event carried.

    Streamlit drops an event whose key is no longer drawn. So the key stays the same, and the
    event itself names what it is about.
    """

    def deliver(event: str) -> None:
        handlers[event](st.session_state[key][event])

    callbacks = {f"on_{event}_change": partial(deliver, event) for event in handlers}
    return _component(name, reader().language)(key=key, data=data, **callbacks)


def data_url(picture: bytes, kind: str = "jpeg") -> str:
    """A small picture travels with the page, so that it appears with it and has no address."""
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def table(
    key: str,
    rows: Sequence[Mapping[str, object]],
    values: Sequence[Any] | None = None,
    styles: Sequence[Mapping[str, str]] | None = None,
) -> Any:
    """Rows as plain text. With `values`, one for each row, returns that of a row just clicked.

    `styles` holds, for each row, a CSS class by the name of a column.
    """
    if not rows:
        return None
    texts = [["" if value is None else str(value) for value in row.values()] for row in rows]
    data = {"columns": list(rows[0]), "rows": texts, "values": values, "styles": styles}
    return mount("table", key, data, chosen=lambda _: None).chosen
