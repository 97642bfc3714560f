"""`malaria demo`, and its sample specimens."""
