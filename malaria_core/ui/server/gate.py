"""The gate before every address: pages, pictures, downloads, uploads and the web socket."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from malaria_core.laboratory.admin.accounts import signed_in_user
from malaria_core.ui import context
from malaria_core.ui.server import capture, counter, pictures, uploads
from malaria_core.ui.server.network import LOCAL_NAMES, is_from_this_machine
from malaria_core.ui.server.sign_in import SIGN_IN, sign_in_page, sign_out

ALLOWED_HOSTS = list(LOCAL_NAMES)
_OPEN = (SIGN_IN, "/_stcore/health")
# The browser itself then refuses any outside host, whatever finds its way into a page.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'; "
    "form-action 'self'"
)
_NEEDS_TLS = (
    "Other machines are served over TLS only. A TLS proxy must send X-Forwarded-Proto: https."
)
_OTHER_ORIGIN = (
    "Requests from another site are refused. A proxy must pass on the browser's Host header."
)


class Gate:
    """Middleware that lets only signed-in users through, and sets every answer's safety headers."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY
                if not scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        refusal = (
            None
            if scope["type"] == "lifespan"
            else await run_in_threadpool(_refusal, HTTPConnection(scope))
        )
        await (refusal or self.app)(scope, receive, send_with_policy)


def _refusal(connection: HTTPConnection) -> ASGIApp | None:
    """The answer for a request that may not pass."""
    path = connection.scope["path"]
    if connection.url.scheme in ("http", "ws") and not is_from_this_machine(connection):
        refusal: Response = PlainTextResponse(_NEEDS_TLS, 403)
    elif not _is_from_own_page(connection):
        refusal = PlainTextResponse(_OTHER_ORIGIN, 403)
    elif path.startswith(capture.CAPTURE) and connection.scope["type"] == "http":
        return None  # each of its addresses asks for a token
    elif context.is_demo() or path in _OPEN or _may_enter(connection, path):
        return None
    elif "text/html" in connection.headers.get("accept", ""):
        refusal = RedirectResponse(SIGN_IN, 303)
    else:
        refusal = PlainTextResponse("Sign in first.", 401)
    return (
        WebSocketClose(WS_1008_POLICY_VIOLATION)
        if connection.scope["type"] == "websocket"
        else refusal
    )


def _is_from_own_page(connection: HTTPConnection) -> bool:
    origin = connection.headers.get("origin")
    return origin is None or origin.partition("://")[2] == connection.headers.get("host")


def _may_enter(connection: HTTPConnection, path: str) -> bool:
    user = signed_in_user(context.store(), connection.cookies.get(context.COOKIE, ""))
    return user is not None and not (
        user.must_change_password
        and path.startswith((pictures.PICTURES, "/media/", uploads.UPLOADS, counter.PRESSES))
    )


ROUTES = [
    Route(SIGN_IN, sign_in_page, methods=["GET", "POST"]),
    Route("/sign-out", sign_out, methods=["POST"]),
    Route("/signed-in", lambda _: Response(status_code=204)),
    *pictures.ROUTES,
    *uploads.ROUTES,
    *counter.ROUTES,
    *capture.ROUTES,
]
MIDDLEWARE = [
    Middleware(TrustedHostMiddleware, allowed_hosts=ALLOWED_HOSTS),
    Middleware(Gate),
]
