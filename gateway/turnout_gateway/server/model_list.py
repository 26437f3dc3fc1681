"""`/v1/models`: the names that clients can ask for."""

from aiohttp import web

from turnout_gateway.server.state import State
from turnout_gateway.wires.codec import Json


class ModelList:
    def __init__(self, state: State) -> None:
        self._state = state

    async def all(self, http: web.Request) -> Json:
        """List the names, in a shape that OpenAI's and Anthropic's clients both read."""
        await self._state.authenticate(http)
        config = self._state.catalog.config
        aliases = [
            alias for alias, name in config.aliases.items() if "*" not in alias and name in config.routes
        ]
        names = sorted([*config.routes, *aliases])
        first, last = (names[0], names[-1]) if names else (None, None)
        return {
            "object": "list",
            "data": list(map(_described, names)),
            "models": [],  # Codex requires it.
            "has_more": False,
            "first_id": first,
            "last_id": last,
        }

    async def one(self, http: web.Request) -> Json:
        await self._state.authenticate(http)
        self._state.catalog.find(name := http.match_info["name"])
        return _described(name)


def _described(name: str) -> Json:
    openai = {"object": "model", "owned_by": "turnout", "created": 0}
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return {"id": name, **openai, **anthropic}
