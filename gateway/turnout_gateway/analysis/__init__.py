"""Offline study of saved requests and logs: `explain`, `replay` and `report`."""
