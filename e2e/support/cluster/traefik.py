"""Runs Traefik, a real ingress controller, beside the tests. It sends straight to the pods."""

import os
import subprocess
from contextlib import contextmanager, suppress

import pytest
from aiohttp.test_utils import unused_port

from e2e.support.polling import eventually

INGRESS = {"ingress": {"enabled": True, "host": "localhost"}}
needed = pytest.mark.skipif(not os.environ.get("E2E_TRAEFIK"), reason="E2E_TRAEFIK names no Traefik 3 binary")


@contextmanager
def in_front_of(release):
    """Points `release.url` at the chart's Ingress."""
    port = unused_port()
    command = [
        os.environ["E2E_TRAEFIK"],
        f"--entrypoints.web.address=127.0.0.1:{port}",
        f"--providers.kubernetesingress.namespaces={release.namespace}",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ]
    release.url = f"http://localhost:{port}"

    def routed():
        with suppress(OSError):
            return release.request("/v1/models").status == 200

    with subprocess.Popen(command, env={"KUBECONFIG": os.environ["E2E_KUBECONFIG"]}) as traefik:
        try:
            eventually(routed)
            yield
        finally:
            traefik.kill()
