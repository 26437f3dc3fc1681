"""The tag that tells who issued some reasoning. It goes inside the signature, which clients resend."""

from turnout_gateway.conversation.parts import Reasoning

_PREFIX = "tn1"


def tagged(reasoning: Reasoning) -> str:
    """The signature to give the client: the provider's own, after a tag if the reasoning has an issuer."""
    if not reasoning.issuer:
        return reasoning.signature
    return f"{_PREFIX}.{reasoning.issuer}.{reasoning.style}.{reasoning.signature}"


def untagged(text: str, signature: str, format: str, style: str = "") -> Reasoning:
    """Read reasoning from a client, taking its issuer and style from the signature's tag if it has one."""
    match signature.split(".", 3):
        case [prefix, issuer, own_style, own_signature] if prefix == _PREFIX and issuer:
            return Reasoning(text, format, own_signature, issuer, own_style)
        case _:
            return Reasoning(text, format, signature, "", style)
