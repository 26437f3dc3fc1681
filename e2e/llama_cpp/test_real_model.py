"""Sends requests through the gateway to llama.cpp, a real model server that speaks all three wires.

Opt in by naming the `llama-server` program in E2E_LLAMA_SERVER and a chat model's GGUF file in E2E_GGUF.
SmolLM2-135M-Instruct will do. It is too small to call tools, so this covers text, usage and overflow.
"""

import os
import subprocess
import time
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import anthropic
import openai
import pytest
from aiohttp.test_utils import unused_port

from tests.support.fixtures import gateway, model
from tests.support.manifests import WIRES, backend

__all__ = ["gateway", "model"]

WINDOW = 512
LIMITS = {"chat": "max_tokens", "messages": "max_tokens", "responses": "max_output_tokens"}

pytestmark = [pytest.mark.parametrize("client", WIRES), pytest.mark.parametrize("server", WIRES)]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    program, weights = os.environ.get("E2E_LLAMA_SERVER"), os.environ.get("E2E_GGUF")
    if not (program and weights):
        pytest.skip("E2E_LLAMA_SERVER and E2E_GGUF are not set")
    port = unused_port()
    log = tmp_path_factory.mktemp("llama") / "log"
    options = f"--host 127.0.0.1 --port {port} --ctx-size {WINDOW} --parallel 1 --threads 1".split()
    with log.open("wb") as out:
        process = subprocess.Popen([program, "--model", weights, *options], stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 60
        while not is_ready(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
    finally:
        process.kill()
        process.wait()


def is_ready(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
async def test_it_answers_twice_and_reports_usage(llama, gateway, client, server, stream):
    running = await gateway(backend("smol", llama, server))
    talk = running.talk(client, "smol", stream=stream, system="Answer in one sentence.", tools=())
    settings = {LIMITS[client]: 16, "temperature": 0}

    first = await talk.say("What is the capital of France?", **settings)
    second = await talk.say("And what is the capital of Italy?", **settings)

    assert "Paris" in first.text
    assert "Rome" in second.text
    assert 0 < first.output_tokens <= 16
    assert 10 < first.prompt_tokens < second.prompt_tokens - first.output_tokens


async def test_its_overflow_is_worded_so_that_the_client_compacts(llama, gateway, client, server):
    talk = (await gateway(backend("smol", llama, server))).talk(client, "smol", tools=())

    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError)) as refusal:
        await talk.say("word " * 2 * WINDOW)

    wording = "prompt is too long" if client == "messages" else "context_length_exceeded"
    assert wording in refusal.value.response.text
