"""OpenAI Chat Completions."""

from .reply import error_event, write
from .request import check, read

__all__ = ["check", "error_event", "read", "write"]
