"""Writing a fitted network for both runtimes."""

import contextlib
import io
import tempfile
from pathlib import Path

import keras
import tensorflow as tf


def export(model: keras.Model, folder: Path) -> None:
    """Write NAME.keras, without the optimiser's state, and NAME.tflite."""
    folder.mkdir(parents=True, exist_ok=True)
    bare = keras.Model(model.input, model.output, name=model.name)
    bare.save(folder / f"{model.name}.keras")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        bare.export(scratch, format="tf_saved_model", verbose=False)
        converted = tf.lite.TFLiteConverter.from_saved_model(scratch).convert()
    (folder / f"{model.name}.tflite").write_bytes(converted)
