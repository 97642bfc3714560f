"""A specimen and its pictures: registration, intake, fields and repeated cells."""
