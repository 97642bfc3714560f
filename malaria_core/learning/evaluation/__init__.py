"""Scoring a model against people's marks."""
