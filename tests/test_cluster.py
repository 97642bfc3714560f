"""`malaria analyze --scheduler`, on the manual's own example of a cluster, with two workers."""

import json
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from distributed import Client, Event

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.system.paths import APP_ROOT, cache_folder
from tests.support import eventually, malaria

FIELDS = 10


def started_by_this_test(roots):
    return [one for root in roots for one in (root, *root.children(recursive=True))]


@pytest.fixture(scope="module")
def daemons():
    """The scheduler's address and the processes, started with the manual's commands."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    manual = (APP_ROOT / "docs" / "commands.md").read_text(encoding="utf-8").replace("8786", port)
    scheduler, worker = (line.split()[:-1] for line in manual.splitlines() if line[:5] == "dask ")
    commands = (scheduler, [*worker, "--nworkers", "2", "--nthreads", "1"])
    roots = [psutil.Popen([sys.executable, "-m", *command]) for command in commands]
    yield f"tcp://127.0.0.1:{port}", roots
    for process in started_by_this_test(roots):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(roots)


@pytest.fixture(scope="module")
def client(daemons):
    with Client(daemons[0], timeout=120) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slide")
    film = simulate(Scene(400, 300, 40, objects={"ring": 2}, dirt=0), seed=1)
    for number in range(FIELDS):
        (folder / f"{number:02}.jpg").write_bytes(film.jpeg(80 + number))
    (folder / "empty.jpg").touch()
    return folder, json.loads(malaria("analyze", folder, "--json").stdout)


@pytest.fixture
def held(client):
    """Workers stop before their fourth field, until the event that this gives is set."""

    def hold():
        from malaria_core import cluster

        analyse, calls = cluster.analyse_field, []

        def waiting(*arguments):
            calls.append(1)
            if len(calls) > 3:
                Event("go on").wait()
                cluster.analyse_field = analyse
            return analyse(*arguments)

        cluster.analyse_field = waiting

    client.wait_for_workers(2)
    event = Event("go on", client)
    event.clear()
    client.run(hold)
    yield event
    event.set()


def started(client, folder):
    arguments = ["analyze", folder, "--json", "--scheduler", client.scheduler.address]
    return subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE)


def finished():
    return list((cache_folder() / "unfinished").glob("*.json"))


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_the_manuals_cluster_listens_on_this_machine_alone(daemons, client):
    addresses = [
        connection.laddr.ip
        for process in started_by_this_test(daemons[1])
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len(addresses) >= 6  # work and HTTP, for the scheduler and for each worker
    assert set(addresses) == {"127.0.0.1"}


def test_a_run_that_was_killed_resumes(client, slide, held):
    folder, expected = slide
    with started(client, folder) as process:
        eventually(lambda: len(finished()) >= 3)
        process.kill()
    held.set()
    eventually(lambda: not any(client.processing().values()))
    done, before = len(finished()), tasks_done(client)
    with started(client, folder) as process:
        assert json.loads(process.communicate()[0]) == expected
    assert tasks_done(client) - before == FIELDS + 1 - done
    assert not list((cache_folder() / "unfinished").iterdir())


def test_a_cluster_gives_one_processs_results_though_a_worker_is_killed(client, slide, held):
    folder, expected = slide
    victim = next(iter(client.run(lambda: psutil.Process().pid).values()))
    with started(client, folder) as process:
        eventually(finished)
        psutil.Process(victim).kill()
        assert len(finished()) < FIELDS
        held.set()
        assert json.loads(process.communicate()[0]) == expected
    assert (process.returncode, finished()) == (1, [])


def test_a_wrong_address_is_a_clear_error(slide):
    run = malaria("analyze", slide[0], "--scheduler", "nothing://here")
    assert (run.returncode, run.stdout) == (2, "")
    assert "No Dask scheduler" in run.stderr
