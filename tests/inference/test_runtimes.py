"""The GPU's way, as far as a CPU can show it: its shapes, its results, and when it is chosen."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from malaria_core.errors import ModelError
from malaria_core.inference import choice, runtimes
from malaria_core.inference.batching import BATCH_PIXELS, BatchedNetwork
from malaria_core.inference.runtimes import LiteNetwork, load_network
from tests.support import eventually


def pictures(*shape):
    return np.random.default_rng(shape).integers(256, size=shape, dtype=np.uint8)


def watched(path):
    """The network in a file, and the list of the shapes that reach its compiled function."""
    model = load_network(path)
    shapes = []
    predict = model.predict_on_batch

    def note_and_predict(batch):
        shapes.append(batch.shape)
        return predict(batch)

    model.predict_on_batch = note_and_predict
    return BatchedNetwork(model), shapes


def test_a_cells_result_does_not_depend_on_its_batch(model):
    network = LiteNetwork(model.folder / "screen.tflite")
    crops = pictures(2 * LiteNetwork.BATCH + 3, model.card.input_size, model.card.input_size, 4)
    alone = [network(crop[None])[0] for crop in crops]
    np.testing.assert_allclose(network(crops), alone, rtol=1e-4, atol=1e-4)


def test_any_number_of_cells_compiles_three_shapes_and_changes_no_result(model):
    network, shapes = watched(model.folder / "screen.keras")
    plain = load_network(model.folder / "screen.keras")
    size = model.card.input_size
    for count in (1, 7, 32, 33, 90, 129, 600):
        crops = pictures(count, size, size, 4)
        np.testing.assert_allclose(
            network(crops), plain(crops.astype(np.float32)), rtol=1e-3, atol=1e-3
        )
    assert len(set(shapes)) == len(BATCH_PIXELS)


def test_fields_of_any_size_compile_at_most_three_shapes_and_give_the_same_maps(model):
    network, shapes = watched(model.folder / "finder.keras")
    plain = load_network(model.folder / "finder.keras")
    for height, width in ((192, 192), (200, 192), (192, 288), (192, 296), (288, 384), (64, 400)):
        field = pictures(1, height, width, 3)
        np.testing.assert_allclose(
            network(field), plain(field.astype(np.float32)), rtol=1e-3, atol=1e-3
        )
    assert 0 < len(set(shapes)) <= len(BATCH_PIXELS)


class HeldModel:
    """Gives each picture's first value, once it is let go. It fails on a value of 255."""

    input_shape = (None, 64, 64, 1)

    def __init__(self):
        self.let_go = threading.Event()
        self.batches = 0

    def compile(self, **options):
        pass

    def predict_on_batch(self, batch):
        self.batches += 1
        self.let_go.wait()
        if batch.max() == 255:
            raise MemoryError
        return batch[:, 0, 0]


def called_together(values):
    """The first call holds the device until all the others wait."""
    model = HeldModel()
    network = BatchedNetwork(model)
    fields = [np.full((2, 64, 64, 1), value, np.uint8) for value in values]
    with ThreadPoolExecutor(len(values)) as pool:
        calls = [pool.submit(network, fields[0])]
        eventually(lambda: model.batches)
        calls += [pool.submit(network, field) for field in fields[1:]]
        eventually(lambda: network._waiting.qsize() == len(values) - 1)
        model.let_go.set()
    return calls, model.batches


def test_fields_that_wait_share_a_batch_and_each_gets_its_own_results():
    calls, batches = called_together([1, 2, 3, 4])
    assert [call.result().tolist() for call in calls] == [[[n], [n]] for n in (1, 2, 3, 4)]
    assert batches == 2


def test_a_failed_batch_leaves_no_field_waiting():
    calls, _ = called_together([1, 2, 255])
    assert [type(call.exception()) for call in calls[1:]] == [MemoryError] * 2


class Machine:
    """A clock that only its two devices move. A call on its CPU takes one second."""

    def __init__(self, gpu_seconds):
        self.now = 0.0
        self.loads = 0
        self.gpu_seconds = gpu_seconds
        self.network = choice.FasterNetwork(self.on_cpu, self.load, lambda: self.now)

    def on_cpu(self, pictures):
        self.now += 1
        return "cpu"

    def on_gpu(self, pictures):
        self.now += self.gpu_seconds
        return "gpu"

    def load(self):
        self.loads += 1
        if self.gpu_seconds is None:
            raise ModelError("No CUDA libraries.")
        return self.on_gpu

    def job(self, calls):
        """The device of each call of a job that follows a pause."""
        self.now += 2 * choice.PAUSE_SECONDS
        devices = []
        for _ in range(calls):
            devices.append(self.network(np.zeros(1)))
            if self.network._loading:
                self.network._loading.exception()  # wait, so that the test does not race with it
        return devices


def test_specimens_one_by_one_never_load_the_gpu():
    machine = Machine(gpu_seconds=0.1)
    assert {device for _ in range(20) for device in machine.job(60)} == {"cpu"}
    assert machine.loads == 0


def test_a_long_job_moves_to_a_faster_gpu_and_the_next_specimen_does_not():
    machine = Machine(gpu_seconds=0.1)
    assert set(machine.job(400)[choice.LONG_JOB_SECONDS + 1 :]) == {"gpu"}
    assert set(machine.job(60)) == {"cpu"}
    assert (machine.job(400)[-1], machine.loads) == ("gpu", 1)


def test_a_slower_gpu_is_given_up_after_its_trial():
    devices = Machine(gpu_seconds=2).job(400)
    assert (devices.count("gpu"), devices[-1]) == (choice.TRIAL_CALLS, "cpu")


def test_a_gpu_that_fails_is_reported_once_and_the_job_goes_on(caplog):
    assert set(Machine(gpu_seconds=None).job(400)) == {"cpu"}
    assert caplog.text.count("No CUDA libraries") == 1


def test_the_gpus_file_is_checked_against_the_card(model, tmp_path, monkeypatch):
    monkeypatch.setattr(runtimes, "tensorflow_has_gpu", lambda: True)
    for name in ("card.json", "screen.tflite", "screen.keras"):
        (tmp_path / name).write_bytes((model.folder / name).read_bytes())
    network = runtimes.CPU_OR_GPU.load(tmp_path / "screen.tflite")
    assert isinstance(network._load_on_gpu(), BatchedNetwork)
    (tmp_path / "screen.keras").write_bytes(b"other")
    with pytest.raises(ModelError, match="does not match its card"):
        network._load_on_gpu()


@pytest.mark.parametrize(("asked", "used"), [({}, "tensorflow"), ({"KERAS_BACKEND": "jax"}, "jax")])
def test_with_a_gpu_the_back_end_is_ours_unless_asked_and_is_not_loaded_at_first(asked, used):
    program = """
import os, sys
from malaria_core.inference import runtimes
runtimes.cuda_devices = lambda: 1
print(runtimes.best_runtime() is runtimes.CPU_OR_GPU, os.environ["KERAS_BACKEND"])
print({"keras", "tensorflow"} & set(sys.modules))
"""
    unset = ("KERAS_BACKEND", "MALARIA_RUNTIME")
    environment = {name: value for name, value in os.environ.items() if name not in unset} | asked
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == ["True", used, "set()"]
