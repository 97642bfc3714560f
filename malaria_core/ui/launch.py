"""Starting the dashboard's server in this process."""

import importlib
import signal
import socket
import sys
import threading
import time
import webbrowser

from streamlit.web import cli

from malaria_core.errors import MalariaError
from malaria_core.paths import APP_ROOT

HOST = "127.0.0.1"


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _announce(port: int, open_browser: bool) -> None:
    while not _answers(port):
        time.sleep(0.1)
    print(f"The dashboard is at http://{HOST}:{port} (Ctrl+C stops it).", file=sys.stderr)
    if open_browser:
        webbrowser.open(f"http://{HOST}:{port}")
    # Imported while the user signs in, these do not slow the first visit to a page.
    for module in ("quality", "second_reads"):
        importlib.import_module(f"malaria_core.laboratory.{module}")


def launch(port: int, *, open_browser: bool) -> None:
    if _answers(port):
        raise MalariaError(f"Port {port} is in use. Choose another with --port.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that temporary files are removed
    threading.Thread(target=_announce, args=(port, open_browser), daemon=True).start()
    arguments = [
        "run",
        str(APP_ROOT / "app.py"),
        f"--server.port={port}",
        f"--server.address={HOST}",
    ]
    cli.main(arguments, standalone_mode=False)
