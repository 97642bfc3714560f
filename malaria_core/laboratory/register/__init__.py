"""The laboratory's register of specimens, and the figures of a month."""
