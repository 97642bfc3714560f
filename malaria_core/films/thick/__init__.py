"""The thick film: parasites and white cells, where the red cells have been dissolved."""
