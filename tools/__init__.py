"""Programs that measure Turnout or generate its files. Run each as `python -m tools.NAME`."""
