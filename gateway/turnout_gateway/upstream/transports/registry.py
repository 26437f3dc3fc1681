"""Every transport, by the name that an `Endpoint` gives it."""

from turnout_gateway.upstream.transports.direct import DirectTransport
from turnout_gateway.upstream.transports.transport import Transport

TRANSPORTS: dict[str, Transport] = {"direct": DirectTransport()}
