"""Studies: many slides from one folder, their table, their clearance and their outlines."""
