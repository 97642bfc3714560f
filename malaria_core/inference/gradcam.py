"""Grad-CAM through tf-keras-vis. Importing this module loads TensorFlow.

This is its LayerCAM form, which weights each place by its own gradient. The plain form averages
the gradient over the crop, and lights up the whole cell rather than the small ring within it.
"""

import keras
import numpy as np
from tf_keras_vis.layercam import Layercam


def layer_maps(
    network: keras.Model, layer: str, inputs: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """A map from 0 to 1 for each input, of the sum of the logits weighted by its contrast."""
    logits = keras.Model(network.input, network.get_layer("logits").output)
    maps = Layercam(logits, clone=False)(
        lambda outputs: keras.ops.sum(outputs * contrasts.astype(np.float32), axis=1),
        inputs.astype(np.float32),
        penultimate_layer=layer,
        seek_penultimate_conv_layer=False,
        expand_cam=False,
    )
    return np.asarray(maps)
