"""Reads a request's `TurnFacts` from its headers and from the two ends of its history."""

import hmac

from turnout_api.split_route import Work
from turnout_gateway.agents.housekeeping import is_housekeeping, opens_with_summary
from turnout_gateway.agents.person import person_text
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.errors import BadRequest
from turnout_gateway.conversation.facts import TurnFacts
from turnout_gateway.conversation.request import Request
from turnout_gateway.sessions.identity import opening_digest


def read_facts(request: Request, caller: Caller, *, infer_with: str | None = None) -> TurnFacts:
    """With `infer_with`, a secret that all pods share, a request with no session id is given a stand-in."""
    session = caller.parent_session_id or caller.session_id
    try:
        work = _work(request, caller)
        opens_task = work == "main" and _ends_with_the_user(request)
        opens_session = work == "main" and _has_no_history(request)
        if session or infer_with is None:
            return TurnFacts(request.model, work, session, False, opens_task, opens_session)
        # With the secret, someone who reads the logs cannot check a guess at the message.
        stand_in = hmac.new(infer_with.encode(), opening_digest(request).encode(), "sha256").hexdigest()
        return TurnFacts(request.model, work, stand_in, True, opens_task, opens_session)
    except BadRequest:
        # Nothing else may need to read that message, and then it is for the backend to take or refuse.
        return TurnFacts(request.model, session=session)


def _work(request: Request, caller: Caller) -> Work:
    return "housekeeping" if is_housekeeping(request, caller) else "subagent" if caller.subagent else "main"


def _ends_with_the_user(request: Request) -> bool:
    last = next((item for item in reversed(request.items) if item.role != "system"), None)
    return last is not None and bool(person_text(last))


def _has_no_history(request: Request) -> bool:
    items = request.items
    return not any(item.role == "assistant" for item in items) and not opens_with_summary(items)
