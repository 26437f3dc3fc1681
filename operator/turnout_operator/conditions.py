"""An object's status, from what `resolve()` said and what the pods report. No I/O."""

from typing import Literal, NamedTuple

from turnout_api.outcome import Fault, Outcome
from turnout_api.status import Condition, Status
from turnout_operator.gateways import Pod
from turnout_operator.kube import Body
from turnout_operator.settings import CONFIG_SECRET

PROPAGATING = "Propagating"


class ConditionState(NamedTuple):
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str


def readiness(outcome: Outcome, pods: list[Pod], namespace: str, write_error: str | None) -> ConditionState:
    """`pods` are the ready ones. Messages name no pod, or scaling would rewrite every object."""
    if outcome.fault:
        return _failed(outcome.fault)
    if pods and all((pod.digests or {}).get(outcome.resource.key) == outcome.digest for pod in pods):
        return ConditionState("True", "Ready", "Every ready gateway pod has this version.")
    if write_error:
        mend = f"Run helm upgrade to restore Secret {CONFIG_SECRET} and the operator's Role."
        return ConditionState("False", "ConfigNotWritten", f"{write_error}. {mend}")
    selector = "-l app.kubernetes.io/name=turnout,app.kubernetes.io/component=gateway"
    if not pods:
        message = f"No gateway pod is ready. Run: kubectl -n {namespace} describe pods {selector}"
        return ConditionState("False", "NoGatewayPods", message)
    message = (
        "Waiting for the gateway pods to load this version. If this lasts, check that the operator can reach "
        f"their admin port, and run: kubectl -n {namespace} logs {selector}"
    )
    return ConditionState("False", PROPAGATING, message)


def status_of(outcome: Outcome, ready: ConditionState, body: Body, now: str) -> Body:
    accepted = ConditionState("True", "Accepted", "The spec is valid.")
    resolved = ConditionState("True", "ResolvedRefs", "Everything that it refers to is usable.")
    if outcome.resource.spec is None:
        resolved = ConditionState(
            "Unknown", "Invalid", "References are not followed until the spec is valid."
        )
    verdicts = {
        "Accepted": _failed(outcome.refused) if outcome.refused else accepted,
        "ResolvedRefs": _failed(outcome.unresolved) if outcome.unresolved else resolved,
        "Ready": ready,
    }
    generation = body["metadata"]["generation"]
    since = {
        (old["type"], old["status"]): old["lastTransitionTime"]
        for old in body.get("status", {}).get("conditions", [])
    }
    conditions = [
        Condition(
            type=type,
            observed_generation=generation,
            last_transition_time=since.get((type, verdict.status), now),
            **verdict._asdict(),
        )
        for type, verdict in verdicts.items()
    ]
    return Status(
        observed_generation=generation,
        model_name=outcome.resource.model_name,
        format=outcome.format,
        conditions=conditions,
    ).model_dump()


def _failed(fault: Fault) -> ConditionState:
    return ConditionState("False", fault.reason.value, fault.message)
