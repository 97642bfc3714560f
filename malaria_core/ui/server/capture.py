"""The capture page and its addresses. They take a pairing's token in place of a sign-in."""

import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from sqlalchemy import select
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from malaria_core.errors import MalariaError, PictureError, StoreError
from malaria_core.imaging.quality import OUT_OF_FOCUS
from malaria_core.laboratory.admin.accounts import signed_in_user
from malaria_core.laboratory.events import Action
from malaria_core.laboratory.reports.progress import Progress
from malaria_core.laboratory.specimens.capture import NOT_VALID, Pairing, Pairings, TokenError
from malaria_core.laboratory.specimens.revisions import of_same_patient
from malaria_core.laboratory.worklist import entry_of
from malaria_core.language import browser_html, browser_script, phrase, translated
from malaria_core.store.tables import Event, FieldRow
from malaria_core.ui import context
from malaria_core.ui.server.sign_in import speaking_to
from malaria_core.ui.server.uploads import read_body

CAPTURE = "/capture/"
PAIRINGS = Pairings()
_BROWSER = Path(__file__).parents[1] / "browser"
_SCRIPTS = ("devices.js", "capture_views.js", "capture_outbox.js", "capture.js")
_MOST_FRAME_BYTES = 40_000_000
_TOO_LARGE = phrase("The camera's frames are too large. Choose a lower resolution for it.")


def path_of(pairing: Pairing, language: str) -> str:
    """The token stands after the #, which a browser sends to no server and so into no log."""
    return f"{CAPTURE}{pairing.seen.specimen_id}?language={language}#{pairing.token}"


def _page(request: Request) -> Response:
    """The same for every specimen, since the token has not been seen yet."""
    page, *scripts = ((_BROWSER / name).read_text("utf-8") for name in ("capture.html", *_SCRIPTS))
    with speaking_to(request):
        script = browser_script("\n".join(scripts))
        return HTMLResponse(f'{browser_html(page)}<script type="module">{script}</script></html>')


def _pairing(request: Request) -> Pairing:
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    pairing = PAIRINGS.find(token, request.path_params["specimen"])
    if not (context.is_demo() or signed_in_user(context.store(), pairing.sign_in)):
        raise TokenError(NOT_VALID)
    return pairing


def _state(pairing: Pairing) -> dict[str, Any]:
    """The slide's label and the number of cells. It tells nothing of the patient or the result."""
    with context.store().read() as session:
        specimen = of_same_patient(session, pairing.seen)
        films = entry_of(session, specimen.id).result.photographed
        latest = select(FieldRow.film).where(FieldRow.specimen_id == specimen.id)
        film = session.scalar(latest.order_by(FieldRow.id.desc()).limit(1))
        outcome = session.scalar(
            select(Event)
            .where(Event.specimen_id == specimen.id, Event.at >= pairing.made_at)
            .where(Event.action.in_([Action.FIELD_ADDED, Action.PART_SKIPPED]))
            .order_by(Event.id.desc())
            .limit(1)
        )
    progress = Progress.of(films[film]) if film in films else Progress(0, "")
    identity = f"{specimen.id} {specimen.received_at} {specimen.patient_revision}"
    return {
        "accession": specimen.accession,
        "owner": hashlib.sha256(identity.encode()).hexdigest(),
        "film": film,
        "share": progress.share,
        "count": translated(progress.text),
        "refusal": translated(outcome.reason) if outcome else "",
        "isBlurred": outcome is not None and outcome.reason == OUT_OF_FOCUS,
        "replaced": pairing.is_replaced,
    }


async def _get_state(_: Request, pairing: Pairing) -> dict[str, Any]:
    return await run_in_threadpool(_state, pairing)


async def _get_frame(request: Request, pairing: Pairing) -> dict[str, Any]:
    digest = request.path_params["digest"]
    return {"received": await run_in_threadpool(pairing.has_received, digest)}


async def _post_frame(request: Request, pairing: Pairing) -> dict[str, Any]:
    frame = await read_body(request, _MOST_FRAME_BYTES, _TOO_LARGE)
    is_new = await run_in_threadpool(pairing.add, context.store(), frame)
    context.analyst().wanted.set()
    return {"new": is_new}


def _route(
    path: str, method: str, handle: Callable[[Request, Pairing], Awaitable[dict[str, Any]]]
) -> Route:
    async def answer(request: Request) -> Response:
        with speaking_to(request):
            try:
                return JSONResponse(
                    await handle(request, await run_in_threadpool(_pairing, request))
                )
            except ClientDisconnect:
                return Response(status_code=400)
            except MalariaError as error:
                # The page keeps its frames through all of these but a picture's own fault.
                statuses = {TokenError: 403, PictureError: 422, StoreError: 503}
                problem = {"problem": translated(str(error))}
                return JSONResponse(problem, statuses.get(type(error), 409))

    return Route(CAPTURE + "{specimen:int}" + path, answer, methods=[method])


ROUTES = [
    Route(CAPTURE + "{specimen:int}", _page),
    _route("/state", "GET", _get_state),
    _route("/frames/{digest}", "GET", _get_frame),
    _route("/frames", "POST", _post_frame),
    # Nothing else that starts so may reach the dashboard, since the gate lets it through.
    Mount(CAPTURE, PlainTextResponse("Not Found", 404)),
]
