"""Starting the dashboard's server in this process."""

import importlib
import signal
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress

import click
from streamlit.web import cli

from malaria_core.errors import MalariaError, StoreError
from malaria_core.laboratory.admin.safekeeping import recover
from malaria_core.laboratory.specimens.repeats import recount_older_specimens
from malaria_core.system.paths import APP_ROOT
from malaria_core.ui import context
from malaria_core.ui.server import gate, phones
from malaria_core.ui.server.network import Listener
from malaria_core.ui.server.reruns import keep_polls_and_clicks_apart


def _announce(listener: Listener, open_browser: bool) -> None:
    while not listener.answers():
        time.sleep(0.1)
    print(f"The dashboard is at {listener.url} (Ctrl+C stops it).", file=sys.stderr)
    if open_browser:
        webbrowser.open(listener.url)
    # Imported while the user reads the first screen, these slow neither it nor a later page.
    time.sleep(3)
    for module in (
        "laboratory.assurance.indicators",
        "laboratory.assurance.second_reads",
        "ui.views.comparison_view",
    ):
        importlib.import_module(f"malaria_core.{module}")


def launch(listener: Listener, *, open_browser: bool) -> None:
    """Serve the dashboard until the process is stopped."""
    try:
        socket.create_server((listener.host, 0)).close()
    except OSError as error:
        raise MalariaError(
            f"{listener.host} is not an IPv4 address or name of this machine."
        ) from error
    if listener.answers():
        raise MalariaError(f"Port {listener.port} is in use. Choose another with --port.")
    try:
        recover(context.store())
    except StoreError as error:  # the day's work must not wait for it
        print(error, file=sys.stderr)
    recount_older_specimens(context.store())
    context.analyst()
    gate.ALLOWED_HOSTS[:] = listener.names
    keep_polls_and_clicks_apart()
    phones.set_dashboard(listener)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that temporary files are removed
    threading.Thread(target=_announce, args=(listener, open_browser), daemon=True).start()
    options = [("port", listener.port), ("address", listener.host)]
    options += [("allowedHosts", name) for name in listener.names]
    options += zip(("sslCertFile", "sslKeyFile"), listener.tls or (), strict=False)
    arguments = [f"--server.{name}={value}" for name, value in options]
    try:
        with suppress(click.Abort):  # Ctrl+C
            cli.main(["run", str(APP_ROOT / "app.py"), *arguments], standalone_mode=False)
    finally:
        context.analyst().stop()
