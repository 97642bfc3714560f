"""The shipped networks: their card, runtimes, triage and explanations."""
