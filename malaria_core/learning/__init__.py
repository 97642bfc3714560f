"""Labelled data, simulation, training, evaluation and adaptation."""

import os

# TensorFlow leaves oneDNN off on AMD processors, where it still halves the time of a step.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
