"""Starts each gateway in a process of its own, and reads what that process has used."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp.test_utils import unused_port

from e2e.support import switchyard as switchyard_tool

KEY = "sk-bench-0123456789abcdef"
LITELLM_VERSION = "1.108.22"
_LITELLM_HOME = switchyard_tool.HOME.with_name("litellm")
_LITELLM_OFFLINE = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
_SWITCHYARD_ROUTES = """
schema_version = 1
llm_clients.chat = {{ format = "openai_chat", base_url = "{upstream}" }}
targets.capable = {{ id = "capable", llm_client = "chat" }}
targets.efficient = {{ id = "efficient", llm_client = "chat" }}
[routes.stage]
id = "stage"
type = "stage_router"
capable_target = "capable"
efficient_target = "efficient"
picker = "efficient_first"
confidence_threshold = 0.5
"""


@dataclass
class Gateway:
    name: str
    port: int
    process: subprocess.Popen | None = None
    routes: bool = True
    share: float = 1
    """The part of each workload's requests to send. A slow gateway needs fewer for the same precision."""
    key: str = KEY

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self):
        return sum(map(int, self._stat()[11:15])) / os.sysconf("SC_CLK_TCK")

    def rss_mib(self):
        return int(self._stat()[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    async def ready(self):
        async with asyncio.timeout(120):
            while self.process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                        return self
                await asyncio.sleep(0.1)
        raise RuntimeError(f"{self.name} did not start")

    def _stat(self):
        return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()


def turnout(folder, upstream):
    """Starts Turnout with a client key, a provider key, prices, metrics and the request log."""

    def manifest(kind, name, **spec):
        return {"apiVersion": "turnout.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}

    cheap, strong = ({"backendRef": {"name": name}} for name in ("efficient", "capable"))
    backend = {
        "baseURL": upstream,
        "auth": {"secretRef": {"name": "provider", "key": "PROVIDER_API_KEY"}},
        "price": {"input": 1, "output": 5},
    }
    keys = {"name": "keys", "labels": {"turnout.dev/client-keys": "true"}}
    gate = {"strategy": "review_gate", "reviewGate": {"maxReviews": 4}}
    items = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": keys, "stringData": {"bench": KEY}},
        *(manifest("ModelBackend", name, model=name, **backend) for name in ("efficient", "capable")),
        manifest("StageRoute", "stage", capable=strong, efficient=cheap),
        manifest("AdvisorRoute", "advised", executor=cheap, advisor=strong),
        manifest("AdvisorRoute", "reviewed", executor=cheap, advisor=strong, **gate),
    ]
    config = folder / "turnout.json"
    config.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    gateway = Gateway("Turnout", unused_port())
    command = [
        Path(sys.executable).with_name("turnout"),
        "serve",
        "-f",
        config,
        "--admin-port",
        "0",
        "--port",
    ]
    return _running(gateway, command, {"PROVIDER_API_KEY": "mock-provider-key"}, folder)


def switchyard(folder, upstream):
    config = folder / "routes.toml"
    config.write_text(_SWITCHYARD_ROUTES.format(upstream=upstream))
    command = [switchyard_tool.PYTHON, "-c", switchyard_tool.SERVE, config]
    return _running(Gateway("Switchyard", unused_port()), command, {}, folder)


def litellm(folder, upstream):
    """Starts LiteLLM doing the least that it can: one model, no routing and no database."""
    config = folder / "litellm.yaml"
    model = {"model": "openai/efficient", "api_base": upstream, "api_key": "mock"}
    settings = {
        "model_list": [{"model_name": "stage", "litellm_params": model}],
        "litellm_settings": {"telemetry": False, "use_chat_completions_url_for_anthropic_messages": True},
        "general_settings": {"master_key": KEY},
    }
    config.write_text(json.dumps(settings))
    environ = {f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_OFFLINE}
    environ |= {"LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"}
    command = [_LITELLM_HOME / "bin/litellm", "--config", config, "--host", "127.0.0.1", "--port"]
    return _running(Gateway("LiteLLM", unused_port(), routes=False, share=0.1), command, environ, folder)


def install(with_litellm):
    switchyard_tool.install()
    if with_litellm and not (_LITELLM_HOME / "bin/litellm").exists():
        subprocess.run([sys.executable, "-m", "venv", _LITELLM_HOME], check=True)
        pip = [_LITELLM_HOME / "bin/pip", "install", "--quiet", f"litellm[proxy]=={LITELLM_VERSION}"]
        subprocess.run(pip, check=True)


@contextmanager
def _running(gateway, command, environ, folder):
    """Runs `command`, with the gateway's port as its last argument, until the block ends."""
    with (
        (folder / f"{gateway.name}.log").open("wb") as log,
        subprocess.Popen(
            [*command, str(gateway.port)], env=environ, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as gateway.process,
    ):
        try:
            yield gateway
        finally:
            gateway.process.kill()
