"""Offline study of saved requests and agent logs: `explain` and `replay`."""
