"""Traffic between gateway pods: forwarding a request to its owner, and moving sessions."""
