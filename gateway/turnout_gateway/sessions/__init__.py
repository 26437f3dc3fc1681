"""Which session a request belongs to, and what the gateway remembers about it."""
