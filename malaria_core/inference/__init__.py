"""Running a network: its runtimes, its weights' checksums, and Grad-CAM."""
