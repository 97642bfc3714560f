"""How a phone reaches the capture page.

A dashboard that serves this computer alone opens a second port for it, with TLS. That port has
nothing but the capture page, and is open only while the laboratory allows it and a code is valid.
"""

import socket
import threading
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from malaria_core.errors import RuleError
from malaria_core.laboratory.settings import read_settings
from malaria_core.ui import context
from malaria_core.ui.server import capture, gate
from malaria_core.ui.server.network import Listener, answers, own_certificate

_TICKS_A_SECOND = 10
_opening = threading.Lock()
_doors: dict[str, "Door"] = {}
_dashboard = [Listener(8501)]


def dashboard() -> Listener:
    """Where this process serves the dashboard."""
    return _dashboard[0]


def set_dashboard(listener: Listener) -> None:
    """Once, as the server starts."""
    _dashboard[0] = listener


class Door(uvicorn.Server):
    """The second port, at one of this computer's addresses."""

    def __init__(self, host: str, tls: tuple[Path, Path]) -> None:
        guards = [Middleware(TrustedHostMiddleware, allowed_hosts=[host]), Middleware(gate.Gate)]
        super().__init__(
            uvicorn.Config(
                Starlette(routes=capture.ROUTES, middleware=guards),
                ssl_certfile=tls[0],
                ssl_keyfile=tls[1],
                lifespan="off",
                ws="none",
                proxy_headers=False,
                log_config=None,
                timeout_graceful_shutdown=1,
            )
        )
        # Always the same where it can be: a phone keeps its unsent frames by the address.
        usual = dashboard().port % 65535 + 1
        listening = socket.create_server((host, 0 if answers(host, usual) else usual))
        self.listener = Listener(listening.getsockname()[1], host, tls)
        self.thread = threading.Thread(target=self.run, args=([listening],), daemon=True)
        self.thread.start()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            is_wanted = capture.PAIRINGS.valid() and read_settings(context.store()).phone_capture
            self.should_exit |= not is_wanted
        return await super().on_tick(counter)


def open_door(host: str) -> Listener:
    """Listen for phones at one of this computer's addresses, unless that is being done."""
    store = context.store()
    if context.is_demo() or not read_settings(store).phone_capture:
        raise RuleError("A supervisor has not allowed phones to send pictures.")
    with _opening:
        door = _doors.get(host)
        if door is None or door.should_exit:
            if door:
                door.thread.join()
            try:
                door = _doors[host] = Door(host, own_certificate(store.home / "tls", [host]))
            except OSError as error:
                raise RuleError(
                    f"This computer cannot listen at {host}. Check that it is on the network."
                ) from error
    return door.listener
