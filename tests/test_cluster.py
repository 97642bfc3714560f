"""`malaria analyze --scheduler`, on a local cluster of two workers."""

import json
import subprocess

import psutil
import pytest
from distributed import Client, LocalCluster

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.system.paths import cache_folder
from tests.support import eventually, malaria

FIELDS = 16


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def study(tmp_path_factory, film):
    folder = tmp_path_factory.mktemp("study")
    for number in range(FIELDS):
        (folder / f"{number:02}.jpg").write_bytes(film.jpeg(80 + number))
    (folder / "empty.jpg").touch()
    return folder, json.loads(malaria("analyze", folder, "--json").stdout)


def started(client, folder):
    arguments = ["analyze", folder, "--json", "--scheduler", client.scheduler.address]
    return subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE)


def finished():
    return list((cache_folder() / "unfinished").glob("[!.]*"))


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_a_cluster_gives_one_processs_results_though_a_worker_is_killed(client, study):
    folder, expected = study
    victim = next(iter(client.run(lambda: psutil.Process().pid).values()))
    with started(client, folder) as process:
        eventually(finished)
        psutil.Process(victim).kill()
        assert len(finished()) < FIELDS
        assert json.loads(process.communicate()[0]) == expected
    assert (process.returncode, finished()) == (1, [])


def test_a_run_that_was_killed_resumes(client, study):
    folder, expected = study
    with started(client, folder) as process:
        eventually(lambda: len(finished()) >= 3)
        process.kill()
    eventually(lambda: not any(client.processing().values()))
    done, before = len(finished()), tasks_done(client)
    with started(client, folder) as process:
        assert json.loads(process.communicate()[0]) == expected
    assert tasks_done(client) - before == FIELDS + 1 - done


def test_a_wrong_address_is_a_clear_error(study):
    run = malaria("analyze", study[0], "--scheduler", "nothing://here")
    assert (run.returncode, run.stdout) == (2, "")
    assert "No Dask scheduler" in run.stderr
