"""One request's life: its admission, its calls to models, the reply to the client, and its memory."""
