"""Timings, for `malaria bench`."""
