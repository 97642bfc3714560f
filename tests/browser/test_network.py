"""Other machines reach the dashboard over TLS only: directly, or through a proxy."""

import asyncio
import hashlib
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest

from malaria_core.cli.bench.browser import sign_in
from malaria_core.errors import MalariaError
from malaria_core.ui.server.network import Listener, own_certificate
from tests.browser.actions import download, see, visit
from tests.browser.conftest import PASSWORD
from tests.browser.machines import CLIENT_ADDRESS, SERVER_ADDRESS, browser_at, serving, two_machines
from tests.support import malaria

PROXY_NAME = "lab.localhost"  # browsers take any such name for this machine


def works_when_signed_in(page, address):
    sign_in(page, address, "boss", PASSWORD)
    see(page, "Register specimen")  # which comes through the web socket
    assert all(cookie["secure"] for cookie in page.context.cookies() if "malaria" in cookie["name"])
    visit(page, "/log")
    # Chromium's own downloader does not share the page's trust in a self-signed certificate.
    link = download(page, "Download CSV").url
    assert "entry,time" in page.evaluate("link => fetch(link).then(got => got.text())", link)


@contextmanager
def tls_proxy(target_port, folder):
    """Passes requests on as the documented proxies do. Yields its port."""

    async def pump(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
                await writer.drain()

    async def relay(reader, writer):
        with (
            closing(writer),
            suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError),
        ):
            head = (await reader.readuntil(b"\r\n\r\n"))[:-2]
            head = head.replace(b"Connection: keep-alive", b"Connection: close")
            answer, target = await asyncio.open_connection("127.0.0.1", target_port)
            target.write(head + b"X-Forwarded-Proto: https\r\nX-Forwarded-For: 192.0.2.2\r\n\r\n")
            await asyncio.gather(pump(reader, target), pump(answer, writer))

    async def run():
        async with await asyncio.start_server(relay, sock=listening, ssl=tls):
            await asyncio.to_thread(stop.wait)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*own_certificate(folder, [PROXY_NAME]))
    listening = socket.create_server(("127.0.0.1", 0))
    stop = threading.Event()
    threading.Thread(target=asyncio.run, args=(run(),), daemon=True).start()
    try:
        yield listening.getsockname()[1]
    finally:
        stop.set()


def test_a_tls_proxy_on_this_machine_is_served_and_a_plain_one_is_not(new_page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def status(path, **headers):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET", path, headers=named)
            return connection.getresponse().status

    with (
        serving(f"--port={port}", f"--behind-proxy={PROXY_NAME}"),
        tls_proxy(port, tmp_path) as proxy_port,
    ):
        address = f"https://{PROXY_NAME}:{proxy_port}"
        works_when_signed_in(new_page(address), address)
        assert status("/sign-in") == 200
        assert status("/sign-in", Host=PROXY_NAME) == 403
        assert status("/sign-in", X_Forwarded_For=CLIENT_ADDRESS) == 403
        assert status("/sign-in", Host="other.localhost", X_Forwarded_Proto="https") == 400
        assert status("/field/1", Host=PROXY_NAME, X_Forwarded_Proto="https") == 401


def test_a_proxy_needs_an_account_a_plain_name_and_this_machine():
    refused = malaria("serve", f"--behind-proxy={PROXY_NAME}", "--no-browser")
    assert (refused.returncode, "needs an account" in refused.stderr) == (2, True)
    for name in ("*", "https://lab.localhost", "lab.localhost:443", ""):
        with pytest.raises(MalariaError, match="name alone"):
            Listener(8501, proxy_name=name)
    with pytest.raises(MalariaError, match="stays on this machine"):
        Listener(8501, "0.0.0.0", proxy_name=PROXY_NAME)


CLIENT = """
import ssl, sys, urllib.request
host, trusted = sys.argv[1:]
print(ssl.get_server_certificate((host, 8501), ca_certs=trusted))
tls = ssl.create_default_context(cafile=trusted)
tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
for scheme, path in ("https", "sign-in"), ("https", "field/1"), ("http", "sign-in"):
    direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    try:
        print(urllib.request.build_opener(*direct).open(f"{scheme}://{host}:8501/{path}").status)
    except OSError as error:
        print(getattr(error, "code", "unanswered"))
"""


def test_another_machine_signs_in_over_tls(browser, tmp_path):
    with (
        two_machines() as (at_server, at_client),
        serving("--host=0.0.0.0", inside=at_server) as printed,
    ):
        (certificate,) = (tmp_path / "home" / "tls").iterdir()
        client = [*at_client, sys.executable, "-c", CLIENT, SERVER_ADDRESS, certificate]
        served, statuses = subprocess.check_output(client, text=True).split("\n\n")
        assert statuses.split() == ["200", "401", "unanswered"]
        assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(served)).digest().hex(":").upper() in printed

        address = f"https://{SERVER_ADDRESS}:8501"
        assert address in printed
        with browser_at(at_client, browser, tmp_path) as remote:
            page = remote.new_page(base_url=address, ignore_https_errors=True)
            works_when_signed_in(page, address)
