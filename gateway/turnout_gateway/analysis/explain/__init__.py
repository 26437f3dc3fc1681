"""`turnout explain`: why one request goes to the tier that it does."""
