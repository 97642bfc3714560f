"""`malaria demo`."""

import os
import tempfile
from pathlib import Path

from malaria_core.cli.common import OpenBrowser, Port, load_model, say


def demo(port: Port = 8501, browser: OpenBrowser = True) -> None:
    """Open the dashboard on a throw-away store of sample specimens."""
    from malaria_core.cli.demo.script import Demo
    from malaria_core.store.database import Store
    from malaria_core.ui import context
    from malaria_core.ui.server.launch import launch
    from malaria_core.ui.server.network import Listener

    load_model(None)
    say("Making the sample specimens.")
    with tempfile.TemporaryDirectory(prefix="malaria-demo-", ignore_cleanup_errors=True) as home:
        store = Store(Path(home))
        Demo(store).fill(_real_fields() if os.environ.get("MALARIA_DATA") else {})
        context.use_demo(store)
        launch(Listener(port), open_browser=browser)
        store.close()


def _real_fields() -> dict[str, list[Path]]:
    from malaria_core.learning.datasets.labelled import marked_fields
    from malaria_core.system.paths import labelled_data

    fields = marked_fields(labelled_data(), "test")
    return {
        source: [field.path for field in fields if field.source == source][:10]
        for source in ("iml", "bbbc041", "nlm")
        if any(field.source == source for field in fields)
    }
