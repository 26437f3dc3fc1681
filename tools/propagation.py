"""Prints how fast a change to a route reaches the gateway. It needs what the cluster tests need:

    E2E_KUBECONFIG=FILE E2E_IMAGE=turnout:e2e python -m tools.propagation

Each time runs from starting `kubectl apply`, so it includes kubectl's own start-up and requests.
"""

import re
import statistics
import time

import yaml

from e2e.support.cluster.kube import Release
from e2e.support.cluster.versions import CURRENT
from e2e.support.polling import eventually
from tests.support.manifests import backend, stage_route


def apply_to_ready(release, route):
    start = time.monotonic()
    release.apply(route)
    release.wait_ready(f"stageroute/{route['metadata']['name']}")
    seconds = time.monotonic() - start
    time.sleep(1)  # Let the operator go idle, as it would be between two people's changes.
    return seconds


def show(what, samples):
    spread = f"{min(samples):.2f} to {max(samples):.2f}"
    print(f"{what}: median {statistics.median(samples):.2f} s ({spread}, n={len(samples)})")


def main():
    with Release() as release:
        # The chart's own requests, which decide a pod's share of a busy node.
        defaults = yaml.safe_load((CURRENT.chart / "values.yaml").read_text())
        release.install({"gateway": defaults["gateway"] | {"replicas": 2}, "operator": defaults["operator"]})
        release.apply(backend("big"), backend("small"))
        release.wait_ready("modelbackend/big", "modelbackend/small")
        show("A new route, to Ready", [apply_to_ready(release, stage_route(f"one{n}")) for n in range(10)])
        release.kubectl("delete", "stageroutes", "--all")

        start = time.monotonic()
        release.apply(*(stage_route(f"r{n}") for n in range(500)))
        applied = time.monotonic() - start
        eventually(lambda: release.kubectl("get", "stageroutes").count(" True ") == 500, timeout=300, every=1)
        print(
            f"500 new routes, to all Ready: {time.monotonic() - start:.1f} s (kubectl took {applied:.1f} s)"
        )

        time.sleep(3)
        edits = [stage_route(f"r{n * 50}", picker="capable_first") for n in range(10)]
        show("One edit among 500, to Ready", [apply_to_ready(release, route) for route in edits])

        metrics = release.admin(release.pods("operator")[0], "/metrics")
        for name in ("turnout_operator_config_bytes", "process_resident_memory_bytes"):
            print(f"{name}: {float(re.search(rf'(?m)^{name} (.+)', metrics)[1]):,.0f}")


if __name__ == "__main__":
    main()
