"""`malaria demo`."""

import io
import multiprocessing
import os
import signal
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

from malaria_core.cli.common import OpenBrowser, Port

_HEAD_START_SECONDS = 2.5
"""The first screen has the machine to itself for so long."""


def demo(port: Port = 8501, browser: OpenBrowser = True) -> None:
    """Open the dashboard on a throw-away store of sample specimens."""
    from malaria_core.cli.demo.staff import SUPERVISOR, add_user
    from malaria_core.store.database import Store
    from malaria_core.ui import context
    from malaria_core.ui.server.launch import launch
    from malaria_core.ui.server.network import Listener

    with tempfile.TemporaryDirectory(prefix="malaria-demo-", ignore_cleanup_errors=True) as home:
        store = Store(Path(home))
        add_user(store, SUPERVISOR, supervisor=True, may_sign=True)
        # In a thread, the simulator would hold up every page.
        filler = multiprocessing.get_context("spawn").Process(target=_fill, args=(store.home,))
        filler.start()
        try:
            context.use_demo(store, is_filling=filler.is_alive)
            launch(Listener(port), open_browser=browser)
        finally:
            filler.terminate()
            filler.join()
            store.close()


def _fill(home: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's, which then ends this
    time.sleep(_HEAD_START_SECONDS)
    from malaria_core.cli.demo.script import Demo
    from malaria_core.store.database import Store

    with redirect_stderr(io.StringIO()):  # no progress bar runs through what the server says
        Demo(Store(home)).fill(_real_fields() if os.environ.get("MALARIA_DATA") else {})


def _real_fields() -> dict[str, list[Path]]:
    from malaria_core.learning.datasets.labelled import marked_fields
    from malaria_core.system.paths import labelled_data

    fields = marked_fields(labelled_data(), "test")
    return {
        source: [field.path for field in fields if field.source == source][:10]
        for source in ("iml", "bbbc041", "nlm")
        if any(field.source == source for field in fields)
    }
