"""The other gateway pods: which owns a session, forwarding a request to it, and moving sessions."""
