"""From the bytes of a photograph to separated, normalised cells."""
