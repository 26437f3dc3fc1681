"""The files that `make generate` writes from the models. A test fails when a committed one is stale."""

from pathlib import Path

import yaml

from turnout_api.generate.crd import crd
from turnout_api.generate.reference import reference
from turnout_api.kinds import KINDS
from turnout_api.schema import RouteSpec

_NOTICE = "Generated from crds/turnout_api by `make generate`. Do not edit."
_CHART = Path("charts/turnout/templates")


class _Dumper(yaml.SafeDumper):
    """Writes repeated values out in full, with no YAML anchors."""

    def ignore_aliases(self, data: object) -> bool:
        return True


def generated() -> dict[Path, str]:
    """Each file's text, by its path from the root of the repository."""
    files = {Path("docs/api.md"): f"<!-- {_NOTICE} -->\n\n{reference()}", _CHART / "_kinds.tpl": _kinds()}
    for spec in KINDS.values():
        definition = crd(spec)
        text = f"# {_NOTICE}\n" + yaml.dump(definition, Dumper=_Dumper, sort_keys=False, width=110)
        assert "{{" not in text, "Helm would take this for a template action."
        condition = f'include "turnout.installsCrd" (list . "{definition["metadata"]["name"]}")'
        files[Path(f"crds/{spec.plural()}.yaml")] = text
        files[_CHART / f"crds/{spec.plural()}.yaml"] = f"{{{{- if {condition} }}}}\n{text}{{{{- end }}}}\n"
    return files


def _kinds() -> str:
    """Write the Helm templates that list the resource names for the chart's roles."""
    groups = {
        "resources": [spec.plural() for spec in KINDS.values()],
        "statusResources": [f"{spec.plural()}/status" for spec in KINDS.values()],
        "routeResources": [spec.plural() for spec in KINDS.values() if issubclass(spec, RouteSpec)],
    }
    lines = [
        f'{{{{- define "turnout.{name}" }}}}[{", ".join(items)}]{{{{ end }}}}'
        for name, items in groups.items()
    ]
    return "\n".join([f"{{{{/* {_NOTICE} */}}}}", *lines, ""])
