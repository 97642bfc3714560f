"""The thin film: red cells in one layer, each outlined, classified and staged."""
