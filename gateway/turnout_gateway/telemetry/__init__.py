"""Metrics, stats, logs and traces, made from each request's record and bill."""
