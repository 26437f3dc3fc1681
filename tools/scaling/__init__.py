"""Measures and simulates sessions over several pods, for the figures in docs/scaling.md."""
