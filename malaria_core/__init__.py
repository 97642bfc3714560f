"""Malaria Smear Review: from a photograph of a thin film to a reviewed count."""
