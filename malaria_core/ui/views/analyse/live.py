"""Pairing a phone, or this computer's camera, with the specimen on the screen."""

from urllib.parse import urlsplit

import segno
import streamlit as st

from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens.capture import UNUSED_MINUTES, Pairing
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import phrase, reader, tr
from malaria_core.ui import context
from malaria_core.ui.server import capture, network, phones
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.components import mount

_WATCH_SECONDS = 2


def show_pairing(entry: Entry, film: str | None) -> None:
    """The code for a phone, and the button for a camera on this computer."""
    pairing = _pairing_for(entry)
    is_open = _is_open(pairing)
    if is_open:
        pairing.film = film
        path = capture.path_of(pairing, reader().language)
        # Once frames come, the running count needs the room.
        with st.expander(tr("Show the code again")) if pairing.used_at else st.container():
            with context.reported():
                _show_code(entry, path)
            mount("camera_window", "camera_window", {"path": path})
        st.button(tr("Stop the camera"), on_click=setattr, args=(pairing, "is_stopped", True))
    else:
        notice(tr("The code has ended, so no camera adds pictures to this specimen."))
        st.button(tr("Show a new code"), on_click=st.session_state.pop, args=("pairing", None))

    @st.fragment(run_every=_WATCH_SECONDS)
    def redraw_when_ended() -> None:
        if is_open and not _is_open(pairing):
            st.rerun()

    redraw_when_ended()


def _is_open(pairing: Pairing) -> bool:
    return pairing.is_valid and not pairing.is_replaced


def _pairing_for(entry: Entry) -> Pairing:
    """The user's own for this specimen and patient. The tab keeps one that has ended."""
    user = context.user().name

    def fits(pairing: Pairing) -> bool:
        is_same = (pairing.user, pairing.seen.specimen_id) == (user, entry.specimen.id)
        return is_same and entry.specimen.patient_revision <= pairing.seen.revision

    running = [one for one in capture.PAIRINGS.valid() if one.sign_in == context.token()]
    known = [*filter(_is_open, running), *filter(None, [st.session_state.get("pairing")])]
    st.session_state["pairing"] = next(filter(fits, known), None) or capture.PAIRINGS.open(
        user, context.token(), entry.seen
    )
    return st.session_state["pairing"]


def _show_code(entry: Entry, path: str) -> None:
    served = phones.dashboard()
    if context.is_demo():
        notice(tr("The demo is not on the network, so a phone cannot reach it."))
        return
    if not (served.is_on_network or entry.result.settings.phone_capture):
        _ask_for_leave()
        return
    own_page = urlsplit(st.context.url or "")
    if own_page.hostname not in network.LOCAL_NAMES:
        origin, tls = f"https://{own_page.netloc}", served.tls
    elif served.proxy_name:
        origin, tls = f"https://{served.proxy_name}", None
    elif host := _chosen_address():
        listener = served if served.is_on_network else phones.open_door(host)
        origin, tls = f"https://{host}:{listener.port}", listener.tls
    else:
        notice(tr("This computer is on no local network. Join the phone's Wi-Fi or its hotspot."))
        st.button(tr("Look again"))
        return
    code = segno.make_qr(origin + path, error="m").png_data_uri(scale=5)
    st.html(f'<img class="pairing-code" alt="{tr("Pairing code")}" src="{code}">')
    st.caption(
        tr(
            "Scan this with a phone that is on the same network. The code is for this specimen "
            "alone, and ends after {minutes} minutes without a picture.",
            minutes=UNUSED_MINUTES,
        )
    )
    if tls:
        with st.expander(tr("If the phone warns that the connection is not private")):
            st.text(
                tr(
                    "That is expected the first time. Open the certificate, check that its SHA-256 "
                    "fingerprint is this one, and go on to the page."
                )
            )
            st.code(network.fingerprint(*tls), None, wrap_lines=True)


def _chosen_address() -> str | None:
    served = phones.dashboard()
    addresses = [
        one for one in network.local_addresses() if not served.is_on_network or one in served.names
    ]
    if len(addresses) < 2:
        return next(iter(addresses), None)
    return st.selectbox(tr("This computer's address"), addresses)


def _ask_for_leave() -> None:
    @context.action
    def allow() -> None:
        reason = phrase("To pair a phone.")
        change_settings(context.store(), context.user(), reason, phone_capture=True)

    notice(
        tr(
            "To take pictures from a phone, this computer must listen on the local network. It "
            "does so only while a code is valid, with encryption, and for pictures alone."
        )
    )
    if context.user().supervisor:
        st.button(tr("Allow phones"), type="primary", on_click=allow)
    else:
        st.caption(tr("A supervisor can allow that here, once for the whole laboratory."))
