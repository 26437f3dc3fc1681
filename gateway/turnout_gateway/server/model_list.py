"""`/v1/models`: the names that clients can ask for."""

from aiohttp import web

from turnout_gateway.agents.pickers import listed_id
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
        user_agent = http.headers.get("User-Agent", "")
        models = [_described(listed_id(name, user_agent), name) for name in names]
        first, last = (models[0]["id"], models[-1]["id"]) if models else (None, None)
        return {
            "object": "list",
            "data": models,
            # Codex requires this key. An entry in it would replace Codex's own instructions for that model.
            "models": [],
            "has_more": False,
            "first_id": first,
            "last_id": last,
        }

    async def one(self, http: web.Request) -> Json:
        await self._state.authenticate(http)
        self._state.catalog.find(name := http.match_info["name"])
        return _described(name, name)


def _described(model_id: str, name: str) -> Json:
    openai = {"object": "model", "owned_by": "turnout", "created": 0}
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return {"id": model_id, **openai, **anthropic}
