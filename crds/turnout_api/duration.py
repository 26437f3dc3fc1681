"""Durations as Kubernetes writes them: `500ms`, `10s`, `1m30s`."""

import re
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from turnout_api.schema import Rule

_PART = r"([0-9]{1,6}(?:[.][0-9]{1,3})?)(ms|s|m|h)"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@lru_cache(maxsize=1024)
def seconds(text: str) -> float:
    """Convert a valid `Duration` to seconds."""
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


Duration = Annotated[
    str,
    Field(max_length=20),
    Rule(
        "must be a duration from 1ms to 24h, such as 500ms, 10s or 1m30s",
        f"self.matches('^({_PART})+$')"
        " && duration(self) >= duration('1ms') && duration(self) <= duration('24h')",
        lambda text: re.fullmatch(f"({_PART})+", text) and 0.001 <= seconds(text) <= 86_400,
    ),
]
