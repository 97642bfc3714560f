"""The published architectures and methods, and training them on pictures of single cells."""

# They set the options of Keras and TensorFlow, which must come before either is imported.
import malaria_core.inference
import malaria_core.learning  # noqa: F401
