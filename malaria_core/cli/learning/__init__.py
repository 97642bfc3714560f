"""The commands that fetch data, and train, compare, evaluate and adapt models."""
