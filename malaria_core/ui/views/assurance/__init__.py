"""The parts of the Blind reads, Quality and Settings pages."""
