"""Other machines reach the dashboard over TLS only: directly, or through a proxy."""

import asyncio
import hashlib
import shlex
import socket
import ssl
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.cli.bench.browser import find_chromium, sign_in
from malaria_core.errors import MalariaError
from malaria_core.laboratory.admin import accounts
from malaria_core.store.database import open_store
from malaria_core.ui.server.network import Listener, own_certificate
from tests.browser.actions import download, see, visit
from tests.browser.conftest import PASSWORD
from tests.support import malaria

PROXY_NAME = "lab.localhost"  # browsers take any such name for this machine
SERVER_ADDRESS, CLIENT_ADDRESS = "192.0.2.1", "192.0.2.2"


@contextmanager
def serving(*options, inside=()):
    """A store with one account, served. Yields what the command printed as it started."""
    with closing(open_store()) as store:
        accounts.add_user(store, accounts.MACHINE, "boss", PASSWORD, supervisor=True)
    command = [*inside, *COMMAND, "serve", "--no-browser", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while "The dashboard is at" not in printed:
                printed += (line := process.stderr.readline())
                assert line, printed
            yield printed
        finally:
            process.terminate()
            process.communicate()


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


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True, capture_output=True)


@pytest.fixture
def machines():
    """Two network namespaces, joined to each other alone. Yields the prefix that enters each.

    The test's own network stays as it is: a browser drops its requests when that changes.
    """
    server, client = (f"malaria-{uuid.uuid4().hex[:8]}" for _ in range(2))
    with ExitStack() as made:
        try:
            for name in (server, client):
                ip(f"netns add {name}")
                made.callback(ip, f"netns delete {name}")
            ip(f"-n {server} link add cable type veth peer name cable netns {client}")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs Linux, iproute2 and the right to make network namespaces")
        for name, address in ((server, SERVER_ADDRESS), (client, CLIENT_ADDRESS)):
            ip(f"-n {name} link set cable addrgenmode none up")
            ip(f"-n {name} address add {address}/30 dev cable")
            ip(f"-n {name} link set lo up")
        yield [("ip", "netns", "exec", name) for name in (server, client)]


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


def test_another_machine_signs_in_over_tls(browser, machines, tmp_path):
    at_server, at_client = machines
    launcher = tmp_path / "chromium"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*at_client, find_chromium()])} "$@"\n')
    launcher.chmod(0o700)
    with serving("--host=0.0.0.0", inside=at_server) as printed:
        (certificate,) = (tmp_path / "home" / "tls").iterdir()
        client = [*at_client, sys.executable, "-c", CLIENT, SERVER_ADDRESS, certificate]
        served, statuses = subprocess.check_output(client, text=True).split("\n\n")
        assert statuses.split() == ["200", "401", "unanswered"]
        assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(served)).digest().hex(":").upper() in printed

        address = f"https://{SERVER_ADDRESS}:8501"
        assert address in printed
        options = ["--disable-gpu", "--no-proxy-server"]
        with closing(browser.browser_type.launch(executable_path=launcher, args=options)) as remote:
            page = remote.new_page(base_url=address, ignore_https_errors=True)
            works_when_signed_in(page, address)
