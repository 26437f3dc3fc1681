"""The figures in docs/scaling.md."""
