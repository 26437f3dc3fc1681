"""Gives out model names and aliases, so that no object can receive prompts that are meant for another."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from turnout_api.model_backend import ModelBackendSpec
from turnout_api.names import SUFFIXES
from turnout_api.objects import Resource
from turnout_api.outcome import Fault, Outcome, Reason
from turnout_api.patterns import head, overlap


def settle_claims(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Fill in the names that each object holds, and refuse the claims that collide.

    An object keeps what its status says that it holds, or an older one could take a live name by an edit.
    Other claims go to the oldest. A broken object keeps its names too: otherwise a lost Secret would send
    its traffic to someone else's backend.
    """
    register = _Register()
    for resource in (outcome.resource for outcome in outcomes):
        for name in resource.claims:
            if name in resource.held_before:
                register.claim(name, resource)
    return [_settle(outcome, register) for outcome in outcomes]


def _settle(outcome: Outcome, register: "_Register") -> Outcome:
    resource = outcome.resource
    if resource.model_name is None:
        return outcome
    if rival := register.claim(resource.model_name, resource):
        field = "exposeAs" if resource.kind == ModelBackendSpec.kind else "modelName"
        message = (
            f"The model name {_taken(resource.model_name, *rival)} "
            f"Delete that, or recreate this with another {field}."
        )
        return replace(outcome, refused=Fault(Reason.CONFLICT, message, resource.key, ("spec", field)))

    held, refused = {resource.model_name: None}, outcome.refused
    for index, alias in enumerate(resource.aliases):
        if not (rival := register.claim(alias, resource)):
            held[alias] = None
        elif refused is None:
            message = f"The alias {_taken(alias, *rival)} Remove one of them. Its other names still work."
            refused = Fault(Reason.CONFLICT, message, resource.key, ("spec", "aliases", index), partial=True)
    return replace(outcome, refused=refused, held=tuple(held))


def _taken(name: str, held: str, holder: Resource) -> str:
    subject = name if name == held else f"{name} overlaps {held}, which"
    where = f"{holder.kind} {holder.name} in namespace {holder.namespace}"
    return f"{subject} belongs to {where}, which came first."


class _Register:
    """The names and patterns that have been given out."""

    def __init__(self) -> None:
        self._holders: dict[str, Resource] = {}
        self._by_head: dict[str, list[str]] = {}
        self._heads: list[str] = []
        """Sorted."""

    def claim(self, name: str, resource: Resource) -> tuple[str, Resource] | None:
        """Give `name` to `resource`, or return the name that is in the way, with its holder."""
        if holder := self._holders.get(name):
            return None if holder is resource else (name, holder)
        # Within a namespace, precedence settles an overlap.
        for other in self._with_a_like_head(head(name)):
            holder = self._holders[other]
            if holder.namespace != resource.namespace and _overlap_with_suffixes(name, other):
                return other, holder
        self._holders[name] = resource
        if head(name) not in self._by_head:
            insort(self._heads, head(name))
        self._by_head.setdefault(head(name), []).append(name)
        return None

    def _with_a_like_head(self, own: str) -> Iterator[str]:
        """The names whose head starts `own`, or starts with it. No others can overlap."""
        for length in range(len(own)):
            yield from self._by_head.get(own[:length], ())
        index = bisect_left(self._heads, own)
        while index < len(self._heads) and self._heads[index].startswith(own):
            yield from self._by_head[self._heads[index]]
            index += 1


def _overlap_with_suffixes(one: str, other: str) -> bool:
    return any(overlap(one + first, other + second) for first, second in product(SUFFIXES, SUFFIXES))
