"""A SplitRoute `team` over priced backends, and sessions that land in a chosen arm."""

from itertools import count

from tests.support.manifests import backend, split_route, stage_route
from tests.support.running import request_body
from turnout_api.split_route import Arm
from turnout_gateway.routing.split.assignment import arm_of
from turnout_scripted import Say, Tokens

TEXT = {"accept": "text/plain"}
_ARMS = [Arm.model_validate(arm) for arm in split_route()["spec"]["arms"]]


def manifests(model, **spec):
    """A turn costs $0.01 on `small` and $0.05 on `big`."""
    for name in ("small", "big"):
        model.script(name, lambda _: Say("OK", usage=Tokens(output=10_000)))
    return [
        backend("small", model, price={"input": 1, "output": 1}),
        backend("big", model, "messages", price={"input": 5, "output": 5}),
        stage_route(),
        split_route(**spec),
    ]


def session_in(arm, client="anonymous"):
    ids = (f"session-{number}" for number in count())
    return next(id for id in ids if arm_of(_ARMS, "default/team", client, id).name == arm)


async def ask(running, session, headers=None, model="team", text="Hello", **body):
    """Send one request, and wait until it is in the books."""
    headers = ({"x-claude-code-session-id": session} if session else {}) | (headers or {})
    result = await running.post("chat", request_body("chat", model, text, **body), headers)
    await running.idle()
    return result
