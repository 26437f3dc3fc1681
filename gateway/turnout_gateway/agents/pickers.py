"""Chooses the id under which a client's model picker will show a model name."""

from turnout_api.names import PICKER_MARK

CLAUDE_CODE_USER_AGENT = "claude-code/"
"""How the User-Agent of Claude Code's request for the model list starts."""
CLAUDE_CODE_WORDS = ("claude", "anthropic")
"""Claude Code drops every listed id that holds none of these."""


def listed_id(name: str, user_agent: str) -> str:
    """`name`, with the picker mark if this client would otherwise hide it."""
    if user_agent.startswith(CLAUDE_CODE_USER_AGENT) and not any(word in name for word in CLAUDE_CODE_WORDS):
        return name + PICKER_MARK
    return name
