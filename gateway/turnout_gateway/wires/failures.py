"""What a provider's error means, whichever of the many shapes it has."""

from typing import Any

from turnout_gateway.conversation.errors import Reason, UpstreamError
from turnout_gateway.wires.codec import ANY, try_decode

_OVERFLOW = (
    "context_length_exceeded",  # OpenAI
    "exceeds the context window",
    "prompt is too long",  # Anthropic
    "exceed context limit",
    "maximum context length",  # vLLM, DeepSeek, OpenRouter
    "maximum model length",
    "context length is only",  # NVIDIA and LiteLLM proxies
    "context length exceeded",
    "please reduce the length of the input",
    "exceeds the maximum allowed input length",
    "exceeds the maximum allowed length",  # SGLang
    "is longer than the model's context length",
    "exceed_context_size_error",  # llama.cpp
    "exceeds the available context size",
    "exceeds the maximum number of tokens",  # Gemini
    "input is too long",  # Bedrock
    "maximum prompt length",  # xAI
    "exceeded model token limit",  # Kimi
    "context window exceeds limit",  # MiniMax
    "prompt exceeds max length",  # GLM
    "range of input length should be",  # Alibaba
    "reduce the length of the messages",  # Groq
    "greater than the context length",  # LM Studio
    "exceeded max context length",  # Ollama
    "tokens + `max_new_tokens` must be",  # TGI, Together
)
_REFUSED_REASONING = ("signature", "thinking", "encrypted", "reasoning", "extra_content")
# The status that each error type stands for, since an error event has no HTTP status of its own.
_EVENT_STATUS = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
    "server_is_overloaded": 529,
}
# Only the start of a message is searched: it can go on to quote the prompt, which may hold any phrase.
_SEARCHED_CHARS = 1000


def upstream_error(
    format: str, body: bytes, status: int | None = None, retry_after: float | None = None
) -> UpstreamError:
    """Classify an error reply or, with no `status`, an error that came inside a 200."""
    document = try_decode(ANY, body)
    if document is None and not body.lstrip().startswith((b"<", b"{")):
        document = body.decode(errors="replace").strip()
    details = _details(document)
    message = str(details.get("message") or details.get("detail") or "")
    match details:
        case {"metadata": {"raw": provider_message}} if (
            provider_message
        ):  # OpenRouter itself says only that the provider failed.
            message = f"{message}: {provider_message}"
    labels = [str(details.get(name)) for name in ("code", "type")]
    if status is None:
        numeric = [int(label) for label in labels if len(label) == 3 and label.isdecimal()]
        known = [_EVENT_STATUS[label] for label in labels if label in _EVENT_STATUS]
        status = next((code for code in (*known, *numeric) if 400 <= code < 600), 502)
    if status in (401, 403, 407):
        # The provider's words can echo the key, and a 401 would make the client blame its own.
        return UpstreamError(
            "upstream_auth",
            f"The model server refused the gateway's credentials (HTTP {status}). "
            "Ask whoever runs Turnout to check the backend's key.",
        )
    if not 400 <= status < 600:
        return UpstreamError("invalid_response", f"The model server answered with HTTP {status}.")
    searched = " ".join(
        (message[:_SEARCHED_CHARS], str(details.get("metadata"))[:_SEARCHED_CHARS], *labels)
    ).lower()
    reason = _reason(status)
    if status != 429 and any(phrase in searched for phrase in _OVERFLOW):
        reason, status = "overflow", 400
    has_error_object = isinstance(document, dict) and document.get("error") is details
    return UpstreamError(
        reason,
        message or f"The model server answered with HTTP {status}.",
        status=status,
        retry_after=retry_after,
        format=format,
        body=body if has_error_object and message else b"",
    )


def blames_reasoning(error: UpstreamError) -> bool:
    """Whether the server seems to have refused the request for the earlier reasoning in it."""
    message = error.message[:_SEARCHED_CHARS].lower()
    return error.status in (400, 422) and any(word in message for word in _REFUSED_REASONING)


def _reason(status: int) -> Reason:
    if status == 429:
        return "rate_limit"
    if status == 402:  # The account is out of credit, which is no fault of the request's.
        return "upstream_auth"
    return "upstream_5xx" if status >= 500 or status == 408 else "upstream_4xx"


def _details(document: Any) -> dict[str, Any]:
    """Find the object that holds the error's message and code, inside whatever wraps it."""
    if isinstance(document, list) and document:
        document = document[0]
    for wrapper in ("response", "error"):
        if isinstance(document, dict) and document.get(wrapper):
            document = document[wrapper]
    if isinstance(document, str):
        return {"message": document}
    return document if isinstance(document, dict) else {}
