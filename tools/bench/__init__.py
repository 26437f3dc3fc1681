"""Measures the CPU, latency and memory of Turnout and other gateways. See docs/performance.md."""
