"""Choosing between the CPU and a GPU by timing both on the job in hand.

Loading a GPU's libraries takes longer than analysing a specimen, and not every GPU then beats
the CPU. So every job starts on the CPU, and only a long one tries the GPU.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import median

import numpy as np

_Run = Callable[[np.ndarray], np.ndarray]

LONG_JOB_SECONDS = 120
PAUSE_SECONDS = 10
"""A pause this long ends a job."""
TRIAL_CALLS = 40
_LOADER = ThreadPoolExecutor(1)


@dataclass
class _Job:
    """A stretch of calls without a pause. A pace is the seconds of a call for each input value."""

    started: float
    last_active: float
    cpu_paces: deque[float] = field(default_factory=lambda: deque(maxlen=TRIAL_CALLS))
    gpu_paces: deque[float] = field(default_factory=lambda: deque(maxlen=TRIAL_CALLS))
    gpu_lost: bool = False

    def record(self, pace: float, *, on_gpu: bool) -> None:
        (self.gpu_paces if on_gpu else self.cpu_paces).append(pace)
        # Medians, so that the few calls which compile a shape do not decide.
        if len(self.gpu_paces) == TRIAL_CALLS and median(self.gpu_paces) >= median(self.cpu_paces):
            self.gpu_lost = True


class FasterNetwork:
    """Runs on the CPU, and in a long job on the GPU for as long as that proves faster."""

    def __init__(
        self,
        on_cpu: _Run,
        load_on_gpu: Callable[[], _Run],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._on_cpu = on_cpu
        self._load_on_gpu = load_on_gpu
        self._clock = clock
        self._loading: Future[_Run] | None = None
        self._job = _Job(clock(), clock())
        self._lock = threading.Lock()

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        started = self._clock()
        with self._lock:
            if started - self._job.last_active > PAUSE_SECONDS:
                self._job = _Job(started, started)
            job = self._job
            loading = self._gpu_to_try(job, started)
        try:
            outputs = loading.result()(pictures) if loading else self._on_cpu(pictures)
        except Exception as error:
            if not loading:
                raise
            # Such as missing CUDA libraries, or a full GPU. The CPU can still finish the job.
            logging.getLogger(__name__).warning("The GPU failed, so the CPU goes on: %s", error)
            job.gpu_lost = True
            return self._on_cpu(pictures)
        with self._lock:
            job.last_active = self._clock()
            job.record((job.last_active - started) / pictures.size, on_gpu=bool(loading))
        return outputs

    def _gpu_to_try(self, job: _Job, now: float) -> Future[_Run] | None:
        """The GPU's network loads in the background, while the CPU goes on."""
        if job.gpu_lost or now - job.started < LONG_JOB_SECONDS:
            return None
        if self._loading is None:
            self._loading = _LOADER.submit(self._load_on_gpu)
        return self._loading if self._loading.done() else None
