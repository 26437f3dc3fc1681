"""Prices, the prompt cache model, and one bill for each request. No I/O."""
