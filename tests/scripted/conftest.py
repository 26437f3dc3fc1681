import aiohttp
import pytest

from turnout_scripted import ScriptedModel

PATHS = {"chat": "/chat/completions", "messages": "/messages", "responses": "/responses"}
HELLO = [{"role": "user", "content": "Hello"}]
LEAST = {
    "chat": {"messages": HELLO},
    "messages": {"messages": HELLO, "max_tokens": 2000},
    "responses": {"input": HELLO, "store": False},
}


@pytest.fixture
async def model():
    async with ScriptedModel(key="provider-key") as model:
        yield model


@pytest.fixture(params=PATHS)
def wire(request):
    return request.param


@pytest.fixture
async def post(model):
    """Send the least valid request of a wire, with some fields replaced."""
    usual = {"Authorization": "Bearer provider-key", "anthropic-version": "2023-06-01"}
    async with aiohttp.ClientSession(headers=usual) as session:

        async def post(wire, headers=None, url=model.url, **fields):
            body = {"model": "m", **LEAST[wire], **fields}
            return await session.post(url + PATHS[wire], json=body, headers=headers, allow_redirects=False)

        yield post
