"""The parts of the Result page."""
