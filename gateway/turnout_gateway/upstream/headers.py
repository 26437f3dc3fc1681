"""Which headers go to a model server, apart from its credentials."""

from multidict import CIMultiDict, MultiMapping

from turnout_api.config import Backend
from turnout_gateway.wires.wire import Wire


def headers_for(backend: Backend, wire: Wire, client: MultiMapping[str], same_wire: bool) -> CIMultiDict[str]:
    """The wire's headers, the trace context and the backend's `extraHeaders`.

    The client's own values count only for a request of the `same_wire`, because a beta header belongs
    with the body fields that the client wrote.
    """
    values = {
        name: (_joined(client, name) if same_wire else "") or default
        for name, default in wire.headers.items()
    }
    values["traceparent"] = _joined(client, "traceparent") if same_wire else client.get("traceparent")
    headers: CIMultiDict[str] = CIMultiDict()
    for name, value in values.items():
        if value and value.isascii() and value.isprintable():
            headers[name] = value
    for name, value in backend.spec.extra_headers.items():
        # Betas add up: the body may hold fields that need the client's.
        adds = name.lower() == "anthropic-beta" and name in headers
        headers[name] = f"{headers[name]},{value}" if adds else value
    return headers


def _joined(headers: MultiMapping[str], name: str) -> str:
    return ",".join(headers.getall(name, ()))
