"""`turnout report`: from the gateways' logs to what each arm cost and solved, and where the money went."""
