"""The colours that one laboratory's Giemsa stain gives."""

import numpy as np

# Optical densities in red, green and blue; a laboratory's colour is a random blend of each row.
_RED_CELLS = [(0.1, 0.42, 0.24), (0.2, 0.3, 0.24), (0.18, 0.5, 0.17), (0.42, 0.45, 0.22)]
_CYTOPLASM = [(0.8, 0.5, 0.08), (0.6, 0.7, 0.1), (0.3, 0.75, 0.15)]
_CHROMATIN = [(0.2, 1.15, 0.35), (0.6, 1.15, 0.3), (0.95, 0.95, 0.25)]
_PIGMENT = [(0.35, 0.55, 0.95), (0.75, 0.8, 0.85)]
_DEPOSIT = [(0.8, 1.0, 0.3), (0.3, 1.0, 0.35), (0.8, 0.8, 0.75), (0.9, 0.7, 0.25)]


def random_palette(rng: np.random.Generator) -> np.ndarray:
    """Shape (dyes, 3): the optical density of one unit of each dye."""
    choices = (_RED_CELLS, _CYTOPLASM, _CHROMATIN, _PIGMENT, _DEPOSIT)
    palette = np.stack([rng.dirichlet([0.6] * len(row)) @ np.array(row) for row in choices])
    return palette.astype(np.float32)
