"""The routing algorithms. They do no I/O and know no wire: `seam.py` has all that they can do."""
