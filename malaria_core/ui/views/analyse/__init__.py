"""The parts of the Analyse page."""
