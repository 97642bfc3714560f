"""`malaria serve`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from malaria_core.cli.common import OpenBrowser, Port, say
from malaria_core.errors import MalariaError


def serve(
    port: Port = 8501,
    browser: OpenBrowser = True,
    host: Annotated[
        str, typer.Option(help="This machine's address on the local network, or 0.0.0.0 for all.")
    ] = "127.0.0.1",
    certificate: Annotated[
        Path | None, typer.Option(help="A PEM certificate, in place of a self-signed one.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="Its key, if not in the same file.")] = None,
    behind_proxy: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The host name of a TLS proxy on this machine."),
    ] = None,
) -> None:
    """Open the dashboard on the laboratory's store."""
    from malaria_core.inference.runtimes import best_runtime
    from malaria_core.laboratory.admin import accounts
    from malaria_core.laboratory.promotions import promotions
    from malaria_core.ui import context
    from malaria_core.ui.server import network
    from malaria_core.ui.server.launch import launch

    listener = network.Listener(port, host, proxy_name=behind_proxy and behind_proxy.lower())
    on_network = host not in network.LOCAL_NAMES
    store = context.store()
    if listener.is_on_network and not accounts.users(store):
        raise MalariaError(
            "Serving to the network needs an account first: malaria users add NAME --supervisor"
        )
    tls = (certificate, key or certificate) if certificate else None
    if on_network and not tls:
        tls = network.own_certificate(store.home / "tls", listener.names)
    if tls:
        say(f"The certificate's SHA-256 fingerprint is {network.fingerprint(*tls)}.")
    with store.read() as session:
        say(f"Model {(promotions(session) or ['shipped'])[-1]}, through {best_runtime().name}.")
    say(f"The store is in {store.home}.")
    launch(replace(listener, tls=tls), open_browser=browser)
