"""Fuzzes every parser that Turnout has of its own, guided by coverage. Run `make fuzz`."""
