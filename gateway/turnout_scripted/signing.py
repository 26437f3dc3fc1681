"""Stateless signatures: only their issuer can make or read them."""

import base64
import hmac
import json
import secrets

MAC_BYTES = 18


class Signer:
    def __init__(self, issuer: str) -> None:
        self._secret = issuer.encode()

    def sign(self, text: str, *claims: str) -> str:
        """Make a token that is valid only for `text`, and that carries `claims`."""
        payload = json.dumps([secrets.token_hex(4), *claims]).encode()
        return base64.b64encode(self._mac(text, payload) + payload).decode()

    def claims(self, text: str, token: str) -> list[str] | None:
        """Return what the token carries, or None if another issuer made it or it is for another text."""
        try:
            data = base64.b64decode(token, validate=True)
        except ValueError:
            return None
        mac, payload = data[:MAC_BYTES], data[MAC_BYTES:]
        return list(json.loads(payload)[1:]) if mac == self._mac(text, payload) else None

    def _mac(self, text: str, payload: bytes) -> bytes:
        return hmac.digest(self._secret, json.dumps(text).encode() + payload, "sha256")[:MAC_BYTES]
