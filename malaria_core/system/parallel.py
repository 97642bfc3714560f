"""Work spread over the cores. Decoding, OpenCV and LiteRT all release the interpreter's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(os.cpu_count() or 1, 6)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS
) -> Iterator[Result]:
    """Results in order. Only a few items are ever in hand, so memory does not grow with the job."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def helper_process() -> Executor:
    """For work that loads TensorFlow, so that no page waits for that."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), yield_to_parent)


def lower_priority() -> None:
    """Let the pages and the patients' pictures go first."""
    if hasattr(os, "nice"):
        os.nice(10)


def yield_to_parent() -> None:
    """For a helper process: let the pages go first, and end when the program does."""
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    lower_priority()
    threading.Thread(target=end_with_parent, daemon=True).start()
