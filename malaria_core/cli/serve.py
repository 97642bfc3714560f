"""`malaria serve`."""

from malaria_core.cli.common import OpenBrowser, Port, load_model, say


def serve(port: Port = 8501, browser: OpenBrowser = True) -> None:
    """Open the dashboard on the laboratory's store."""
    from malaria_core.ui import context
    from malaria_core.ui.launch import launch

    load_model(None)
    say(f"The store is in {context.store().home}.")
    launch(port, open_browser=browser)
