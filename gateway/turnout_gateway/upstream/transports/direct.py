"""The transport of providers' own APIs and of self-hosted servers: a key in a header, and SSE."""

from turnout_api.config import Endpoint
from turnout_gateway.upstream.transports.transport import ApiRequest, Framing, HttpRequest
from turnout_gateway.wires import sse
from turnout_gateway.wires.codec import encode


class DirectTransport:
    stream_type = "text/event-stream"

    async def prepare(self, endpoint: Endpoint, request: ApiRequest) -> HttpRequest:
        url, headers = endpoint.base_url + request.wire.path, request.headers
        if request.operation == "count_tokens":
            url += "/count_tokens"
        if endpoint.api_key and endpoint.auth_scheme == "bearer":
            headers["Authorization"] = f"Bearer {endpoint.api_key}"
        elif endpoint.api_key:
            headers[endpoint.auth_scheme] = endpoint.api_key
        return HttpRequest(url, headers, encode(request.body))

    def framing(self, max_frame: int) -> Framing:
        return sse.Splitter(max_frame)
