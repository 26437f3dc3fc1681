"""Manifests for tests. Keyword arguments are the spec's own fields."""

WIRES = ("chat", "messages", "responses")
FORMATS = {"chat": "openai_chat", "messages": "anthropic_messages", "responses": "openai_responses"}
PROVIDER_KEY = "provider-key-0123456789"


def resource(kind, name, spec):
    return {"apiVersion": "turnout.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def ref(name, **more):
    return {"backendRef": {"name": name}, **more}


def backend(name, server="https://llm.example/v1", wire="chat", secret=None, **spec):
    """A ModelBackend whose model id is `name`. With `secret`, its key is that Secret's PROVIDER_API_KEY.

    `server` is a URL or a scripted model. A backend on a scripted model is ready to call: it uses `wire`,
    sends the provider's key, and is exposed as `name`.
    """
    own = {"baseURL": server, "model": name}
    if not isinstance(server, str):
        own |= {"baseURL": server.url, "format": FORMATS[wire], "exposeAs": name}
        secret = secret or "provider"
    if secret:
        own["auth"] = {"secretRef": {"name": secret, "key": "PROVIDER_API_KEY"}}
    return resource("ModelBackend", name, own | spec)


def _roles(**roles):
    """Each is a backend's name, or the whole field."""
    return {role: ref(value) if isinstance(value, str) else value for role, value in roles.items()}


def stage_route(name="coder", capable="big", efficient="small", **spec):
    return resource("StageRoute", name, _roles(capable=capable, efficient=efficient) | spec)


def advisor_route(name="advised", executor="small", advisor="big", **spec):
    return resource("AdvisorRoute", name, _roles(executor=executor, advisor=advisor) | spec)


def gate_route(name="reviewed", spec=None, **gate):
    return advisor_route(name, strategy="review_gate", reviewGate=gate, **(spec or {}))


def target(name):
    """A reference to a backend, such as `big`, or to a route, such as `StageRoute/coder`."""
    kind, _, name = name.rpartition("/")
    return {"routeRef": {"kind": kind, "name": name}} if kind else ref(name)


def arm(name, serves, weight=1):
    return {"name": name, "weight": weight, **target(serves)}


def rule(serves, **match):
    return {"match": match, **target(serves)}


def split_route(name="team", arms=None, **spec):
    """By default, half of the sessions go to backend `big` and half to StageRoute `coder`."""
    if arms is None:
        arms, spec = [arm("strong", "big"), arm("staged", "StageRoute/coder")], {"control": "strong"} | spec
    return resource("SplitRoute", name, {"arms": arms} | spec)


def secret(name, label, **entries):
    metadata = {"name": name, "labels": {f"turnout.dev/{label}": "true"} if label else {}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries}


def client_keys(**keys):
    return secret("client-keys", "client-keys", **keys)


def credential(name, key):
    return secret(name, "credential", PROVIDER_API_KEY=key)


def placed(manifest, **metadata):
    return {**manifest, "metadata": {**manifest["metadata"], **metadata}}
