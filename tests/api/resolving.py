"""Runs `resolve()` on manifests as the operator would."""

from tests.support.manifests import placed
from turnout_api.envelope import SecretManifest
from turnout_api.objects import CLIENT_KEYS_LABEL, Resource, Secret, labelled
from turnout_api.resolve import resolve


def in_cluster(*objects, **options):
    resources, secrets = [], []
    for each in objects:
        if each["kind"] == "Secret":
            body = SecretManifest.model_validate(each).body()
            secrets.append(Secret.parse(body, holds_client_keys=labelled(body, CLIENT_KEYS_LABEL)))
        else:
            body = placed(each, namespace=each["metadata"].get("namespace", "default"))
            resources.append(
                Resource.parse(body, unknown_fields="ignore").with_status(each.get("status", {}))
            )
    return resolve(resources, secrets, **options)


def reasons(resolution):
    return {key: outcome.fault.reason for key, outcome in resolution.outcomes.items() if outcome.fault}
