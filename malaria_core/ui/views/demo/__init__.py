"""What only the demo shows: its first screen, its sample slides and its tour."""
