"""Coverage-guided fuzzing of every parser that Turnout has of its own. Run `make fuzz`."""
