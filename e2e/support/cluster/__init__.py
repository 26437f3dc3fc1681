"""Installs Turnout on a test cluster, and puts it under load."""
