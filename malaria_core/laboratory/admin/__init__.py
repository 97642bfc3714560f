"""Accounts, the logs, erasure and exports."""
