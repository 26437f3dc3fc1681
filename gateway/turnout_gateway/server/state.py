"""What all of one gateway's handlers share."""

from aiohttp import web

from turnout_api.config import GatewayConfig
from turnout_gateway.conversation.errors import Overloaded
from turnout_gateway.exchange.catalog import Catalog
from turnout_gateway.policy.admission import Admission
from turnout_gateway.server.access import client_name
from turnout_gateway.sessions.ledger import Ledger
from turnout_gateway.settings import Settings
from turnout_gateway.telemetry.hub import Telemetry
from turnout_gateway.upstream.client import Upstream
from turnout_gateway.upstream.resilience import Breaker


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog(GatewayConfig())
        self.configured = False
        self.draining = False
        self.ledger = Ledger(settings.ledger_bytes, settings.session_idle_seconds)
        self.telemetry = Telemetry(settings.pod, self.ledger)
        self.admission = Admission(settings)
        self.upstream = Upstream(settings.ca_file)
        self.breaker = Breaker()

    def configure(self, config: GatewayConfig) -> None:
        self.catalog, self.configured = Catalog(config), True
        self.telemetry.configure(config)

    def client_name(self, http: web.BaseRequest) -> str:
        if not self.configured:
            raise Overloaded("The gateway has no configuration yet. Is the operator running?")
        return client_name(http, self.catalog.config, self.settings)
