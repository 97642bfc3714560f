"""Fitting the network that finds cells."""
