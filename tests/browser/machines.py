"""A server and a browser on two machines, which are network namespaces of this one."""

import shlex
import subprocess
import uuid
from contextlib import ExitStack, closing, contextmanager

import pytest

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.cli.bench.browser import find_chromium
from malaria_core.laboratory.admin import accounts
from malaria_core.store.database import open_store
from tests.browser.conftest import PASSWORD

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


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True, capture_output=True)


@contextmanager
def two_machines():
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


def browser_at(machine, browser, folder, *options):
    """Another Chromium, which a `with` block closes."""
    launcher = folder / f"chromium-{uuid.uuid4().hex[:8]}"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*machine, find_chromium()])} "$@"\n')
    launcher.chmod(0o700)
    arguments = ["--disable-gpu", "--no-proxy-server", *options]
    return closing(browser.browser_type.launch(executable_path=launcher, args=arguments))
