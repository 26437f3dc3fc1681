"""SplitRoute: which arm a session is in, and which requests a rule serves."""
