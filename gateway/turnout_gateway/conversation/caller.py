"""Who is asking."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    client: str
    """The name of the client key."""
    session_id: str = ""
    agent_id: str = ""
    """Tells a sub-agent's history from its parent's within one session. Empty for the main agent."""
    subagent: bool = False
    housekeeping: bool = False
    """The headers say that this is a compaction or the like. Most clients show it only in the body."""
    parent_session_id: str = ""
    """The session that a sub-agent works for, if the sub-agent has a `session_id` of its own."""
