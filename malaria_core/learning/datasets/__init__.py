"""The labelled public data: where they come from, and how they are read."""
