"""Running a network: its runtimes, its weights' checksums, and Grad-CAM."""

import os

# Otherwise ~/.keras/keras.json decides, and another project may have left JAX or PyTorch there.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
