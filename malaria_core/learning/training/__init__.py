"""Fitting and calibrating the shipped networks."""
