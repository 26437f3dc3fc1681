"""The server: scripts, records, and one handler."""

import asyncio
import inspect
import json
import secrets
import ssl
import threading
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

from aiohttp import web

from . import chat, messages, responses
from .answer import Answer
from .delivery import Delivery, failure, reset, wait
from .options import Options
from .refusals import Refusal, check_key, check_window, overflow
from .seen import Seen, Wire
from .signing import Signer
from .steps import Fail, Overflow, Reset, Say, Stall, Step
from .tokens import PromptCache, Tokens, count

Script = Step | Callable[[Seen], Step | Awaitable[Step]]

PATHS: dict[str, Wire] = {
    "/v1/chat/completions": "chat",
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "messages",
    "/v1/responses": "responses",
}
WIRES = {"chat": chat, "messages": messages, "responses": responses}
MAX_BODY_BYTES = 64 << 20
WAIT_SECONDS = 30


class ScriptedModel:
    """Serves any model id on all three wires.

    With no `key`, any is accepted. Servers given one `issuer` accept each other's signatures. `default`
    answers when a model's script has run out. `keep_seen=False` keeps memory flat over a long run: only the
    first refusal is kept. Further keywords are `Options` for every model.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        *,
        key: str | None = None,
        issuer: str | None = None,
        default: Script | None = None,
        keep_seen: bool = True,
        tls: ssl.SSLContext | None = None,
        **options: Any,
    ) -> None:
        self.host, self.port, self.key = host, port, key
        self.default: Script = default or Say("OK")
        self.seen: list[Seen] = []
        """Every request, refused ones included."""
        self.refused: list[Seen] = []
        """The requests that broke a rule, each with its `refusal`. Scripted failures are not among them."""
        self.books: defaultdict[str, Tokens] = defaultdict(Tokens)
        """By model, the usage that went out on the wire."""
        self.requests = 0
        self.open = 0
        """Requests being answered now."""
        self._keep_seen, self._tls = keep_seen, tls
        self._signer = Signer(issuer or secrets.token_hex())
        self._cache = PromptCache()
        self._scripts: dict[str, deque[Script]] = {}
        self._common_options = Options(**options)
        self._options: dict[str, Options] = {}
        self._script_error: Exception | None = None

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.origin}/v1"

    def script(self, model: str, *steps: Script) -> None:
        """Set a model's next answers. A function in last place answers every later request.

        A refused request and `count_tokens` use up no step.
        """
        self._scripts[model] = deque(steps)

    def configure(self, model: str, **options: Any) -> None:
        """Change some of one model's `Options`."""
        self._options[model] = replace(self._options.get(model, self._common_options), **options)

    def seen_by(self, model: str) -> list[Seen]:
        return [seen for seen in self.seen if seen.model == model]

    def release(self, event: asyncio.Event) -> None:
        """Set the event of a `Pause` or `Stall` from any thread."""
        self._loop.call_soon_threadsafe(event.set)

    async def received(self, requests: int) -> None:
        """Wait until this many requests have arrived in all."""
        await self._until(lambda: self.requests >= requests)

    async def idle(self) -> None:
        """Wait until no request is open."""
        await self._until(lambda: not self.open)

    async def _until(self, condition: Callable[[], bool]) -> None:
        async with asyncio.timeout(WAIT_SECONDS):
            while not condition():  # noqa: ASYNC110 (the server may be on another thread's loop)
                await asyncio.sleep(0.002)

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes(web.post(path, self._handle) for path in PATHS)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, self.port, ssl_context=self._tls, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._runner.cleanup()
        if self._script_error:  # Otherwise a failed assertion in a script would look like a provider's 500.
            raise self._script_error

    def __enter__(self) -> Self:
        loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=loop.run_forever, name="scripted-model", daemon=True)
        self._thread.start()
        return asyncio.run_coroutine_threadsafe(self.__aenter__(), loop).result()

    def __exit__(self, *exception: object) -> None:
        try:
            asyncio.run_coroutine_threadsafe(self.__aexit__(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        seen = Seen(PATHS[request.path], request.path_qs, request.headers, await request.read())
        seen.counting = request.path.endswith("count_tokens")
        self.requests += 1
        self.open += 1
        if self._keep_seen:
            self.seen.append(seen)
        try:
            options = self._read_and_check(seen)
            if seen.counting:
                return web.json_response({"input_tokens": seen.prompt_tokens})
            return await self._perform(request, seen, options, await self._next_step(seen))
        except Refusal as refusal:
            seen.refusal = refusal.message
            if self._keep_seen or not self.refused:
                self.refused.append(seen)
            return web.json_response(refusal.body(seen.wire), status=refusal.status)
        except asyncio.CancelledError:
            seen.hung_up = True
            raise
        except ConnectionError:
            seen.hung_up = True
            return web.Response()
        except Exception as error:
            self._script_error = self._script_error or error
            raise
        finally:
            self.open -= 1

    def _read_and_check(self, seen: Seen) -> Options:
        """Fill in `seen` and return its model's options, or raise the `Refusal` that a provider would."""
        wire = WIRES[seen.wire]
        try:
            seen.body = {**json.loads(seen.raw)}
            seen.model = str(seen.body.get("model", ""))
            options = self._options.get(seen.model, self._common_options)
            check_key(seen, self.key)
            wire.read(seen)
            if options.strict:
                wire.check(seen, options, self._signer)
        except KeyError as error:
            raise Refusal(f"Missing required parameter: {error}.") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Refusal(f"The request body is malformed: {error}") from error
        if not seen.counting:
            check_window(seen, options)
        return options

    async def _next_step(self, seen: Seen) -> Step:
        """Take the model's next step. A function is called with the request, and stays if it is last."""
        steps = self._scripts.get(seen.model)
        script = steps[0] if steps else self.default
        if steps and (len(steps) > 1 or not callable(script)):
            steps.popleft()
        step = script(seen) if callable(script) else script
        return await step if inspect.isawaitable(step) else step

    async def _perform(
        self, request: web.Request, seen: Seen, options: Options, step: Step
    ) -> web.StreamResponse:
        match step:
            case Say():
                answer = Answer(seen, step, step.usage or self._count(seen, step), options, self._signer)
                wire, report = WIRES[seen.wire], partial(self._report, seen)
                return await Delivery(answer, wire.write(answer), wire.error_event, report).send(request)
            case Fail():
                return failure(step, seen.wire)
            case Overflow():
                size = seen.prompt_tokens
                error = overflow(seen.wire, step.wording or options.overflow, size, 0, size - 1)
                return failure(Fail(400, body=error.body(seen.wire)), seen.wire)
            case Reset():
                reset(request)
                return web.Response()
            case Stall():
                await wait(step.until)
                return await self._perform(request, seen, options, step.then)
        raise TypeError(f"A script gave {step!r}, which is not a step such as Say or Fail.")

    def _count(self, seen: Seen, say: Say) -> Tokens:
        """Count a reply's tokens, reading and writing the prompt cache."""
        output = "".join([say.think or "", say.text, *(call.name + call.text for call in say.calls)])
        return replace(self._cache.use(seen.model, seen.blocks, seen.breakpoints), output=count(output) or 1)

    def _report(self, seen: Seen, so_far: Tokens) -> None:
        """Add to the books the usage that has gone out since the last report."""
        self.books[seen.model] += so_far - seen.reported
        seen.reported = so_far
