"""The server: how it starts, where it listens, and the gate before every address."""
