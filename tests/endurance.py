"""No acknowledged decision is lost. The long runs: python -m tests.endurance

Each uses a new store: SQLite, or the empty database that --url names.
"""

import argparse
import multiprocessing
import random
import shutil
import tempfile
import time
import uuid
from multiprocessing.connection import wait
from pathlib import Path

from sqlalchemy import select

from malaria_core.errors import ConflictError, StoreError
from malaria_core.laboratory.review import decisions
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, Decision, User
from malaria_core.store.verification import verify
from tests.support import specimen_with, tally, waiting

CELLS = 40
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tests.support", "malaria_core.store.verification"])


def _review(home, url, specimen_id, cell_ids, pipe, attempts, largest_file=None):
    """Says of each attempt how it ended and how long it took, as soon as it has ended."""
    store = Store(home, url)
    user = User(name=f"reviewer {uuid.uuid4().hex[:4]}", supervisor=False)
    if largest_file:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    for _ in range(attempts):
        with store.read() as session:
            row = session.get_one(CellRow, random.choice(cell_ids))
        verdict = decisions.Verdict.on(row, random.choice(["ring", "uninfected"]))
        if verdict.verdict == row.verdict:
            continue
        note = uuid.uuid4().hex
        start = time.perf_counter()
        try:
            decisions.decide(store, user, specimen_id, [verdict], singly=True, note=note)
            outcome = "acknowledged"
        except ConflictError:
            outcome = "conflicts"
        except StoreError:
            outcome = "refused"
        pipe.send((outcome, note, time.perf_counter() - start))


class Run:
    def __init__(self, store):
        self.store = store
        self.attempts = []
        self.specimen_id = specimen_with(store, uninfected=20, ring=CELLS)
        self.cell_ids = [row.id for row in waiting(store, self.specimen_id)]
        store.close()  # so that each crash leaves its log for the next process to recover

    def start(self, attempts, **options):
        ours, theirs = PROCESSES.Pipe(duplex=False)
        arguments = (self.store.home, self.store.url, self.specimen_id, self.cell_ids, theirs)
        process = PROCESSES.Process(target=_review, args=(*arguments, attempts), kwargs=options)
        process.start()
        return process, ours

    def listen(self, *started):
        pipes = [pipe for _, pipe in started]
        while pipes:
            for pipe in wait(pipes):
                try:
                    self.attempts.append(pipe.recv())
                except EOFError:
                    pipes.remove(pipe)
        for process, _ in started:
            process.join()
            assert process.exitcode <= 0

    def figures(self):
        with self.store.read() as session:
            logged = set(session.scalars(select(Decision.note)))
            verdicts = session.scalars(select(CellRow.verdict).where(CellRow.id.in_(self.cell_ids)))
            rings = list(verdicts).count("ring")
        notes = {
            outcome: {note for ending, note, _ in self.attempts if ending == outcome}
            for outcome in ("acknowledged", "conflicts", "refused")
        }
        counted = tally(self.store, self.specimen_id).stages.get("ring", 0)
        times = sorted(seconds for *_, seconds in self.attempts)
        return {outcome: len(own) for outcome, own in notes.items()} | {
            "lost": len(notes["acknowledged"] - logged),
            "saved though refused": len((notes["conflicts"] | notes["refused"]) & logged),
            "miscounted": abs(counted - rings),
            "faults": len(verify(self.store).faults),
            "median ms": round(1000 * times[len(times) // 2]),
            "slowest ms": round(1000 * times[-1]),
        }


def kills(store, times):
    """One kill in five comes while the store is being opened, and recovered."""
    run = Run(store)
    rng = random.Random(0)
    for number in range(times):
        process, pipe = run.start(10**9)
        if number % 5 < 4:
            pipe.poll(60)
        time.sleep(rng.uniform(0, 0.08))
        process.kill()
        run.listen((process, pipe))
    return run.figures()


def reviewers(store, people, attempts):
    run = Run(store)
    run.listen(*(run.start(attempts) for _ in range(people)))
    return run.figures()


def full_disk(store, *, really=False):
    """By a limit on the size of files or, `really`, by filling the store's own small disk."""
    run = Run(store)
    filler = store.home / "filler"
    if really:
        filler.write_bytes(bytes(shutil.disk_usage(store.home).free - 600_000))
    run.listen(run.start(150, largest_file=None if really else 600_000))
    filler.unlink(missing_ok=True)
    run.listen(run.start(20))
    assert run.attempts[-1][0] == "acknowledged"
    return run.figures()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="an empty PostgreSQL database")
    parser.add_argument("--small-disk", help="a folder on a disk of a few MB, which will be filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        own = Store(Path(home), options.url)
        print("200 kills:", kills(own, 200))
        print("10 reviewers:", reviewers(own, 10, 200))
    if not options.url:
        with tempfile.TemporaryDirectory(dir=options.small_disk) as home:
            print("Full disk:", full_disk(Store(Path(home)), really=options.small_disk))
