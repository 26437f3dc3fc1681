"""How a request reaches a model server: the URL, the credentials and the framing. Wires own the body."""
