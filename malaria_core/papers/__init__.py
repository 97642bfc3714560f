"""The published architectures and methods, and training them on pictures of single cells."""

import malaria_core.learning  # noqa: F401  (it sets TensorFlow's options)
