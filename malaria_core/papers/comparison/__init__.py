"""Measuring every model under one protocol, and reading what was measured."""
