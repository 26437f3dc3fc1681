"""What `resolve()` says about each object."""

from dataclasses import dataclass
from enum import StrEnum

from turnout_api.base_url import Format
from turnout_api.objects import Resource
from turnout_api.schema import FieldPath


class Reason(StrEnum):
    """Why an object cannot be served, as its status conditions name it."""

    INVALID = "Invalid"
    CONFLICT = "Conflict"
    CONFIG_TOO_LARGE = "ConfigTooLarge"
    BACKEND_NOT_FOUND = "BackendNotFound"
    BACKEND_INVALID = "BackendInvalid"
    SECRET_NOT_FOUND = "SecretNotFound"
    SECRET_NOT_LABELLED = "SecretNotLabelled"
    SECRET_KEY_NOT_FOUND = "SecretKeyNotFound"
    SECRET_KEY_INVALID = "SecretKeyInvalid"


@dataclass(frozen=True)
class Fault:
    """Something that keeps an object from being served."""

    reason: Reason
    message: str
    """What is wrong, and how to mend it."""
    culprit: str
    """The key of the object to mend. For a route, this may be one of its backends."""
    path: FieldPath = ()


@dataclass(frozen=True)
class Outcome:
    """One object's result: its faults or, if it has none, its digest."""

    resource: Resource
    refused: Fault | None = None
    """Why `Accepted` is false."""
    unresolved: Fault | None = None
    """Why `ResolvedRefs` is false."""
    digest: str = ""
    """Identifies this version of the object and of all that it refers to."""
    format: Format | None = None

    @property
    def fault(self) -> Fault | None:
        return self.refused or self.unresolved
