"""`turnout replay`: what a StageRoute would have done with recorded runs, and at what cost."""
