"""The manifest arguments that `explain` and `replay` share."""

from collections.abc import Sequence
from pathlib import Path

from turnout_gateway.analysis.offline_route import NoRoute, OfflineRoute, load_route
from turnout_gateway.cli.terminal import fail


def split_manifests(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Split `paths` into the YAML files, which `-f *.yaml` leaves among the arguments, and the rest."""
    yaml = [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
    return yaml, [path for path in paths if path not in yaml]


def route_or_fail(paths: Sequence[Path], name: str | None, *, preferred: str = "") -> OfflineRoute:
    try:
        return load_route(paths, name, preferred=preferred)
    except NoRoute as error:
        fail(*error.args)
