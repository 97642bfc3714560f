"""What is particular to each kind of file. `imaging.decode` and `files` are the ways in."""
