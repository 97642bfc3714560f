"""The addresses to which the uploader sends files. The gate has already checked the sign-in."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from functools import wraps
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from malaria_core.errors import MalariaError, RuleError, StoreError
from malaria_core.files import PictureFile
from malaria_core.imaging.formats import limits
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens import uploads
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.language import phrase, tr, translated
from malaria_core.records import Rejection
from malaria_core.system.spool import Spool
from malaria_core.ui import context
from malaria_core.ui.server.sign_in import speaking_to

UPLOADS = "/uploads"
TOO_LARGE = phrase(
    f"It is larger than {limits.MAX_UPLOAD_BYTES // 10**9} GB. Save or pack it smaller."
)
_STOPPED = phrase("Its upload was stopped before it arrived. Add it again.")
_MOST_LISTED_BYTES = 2_000_000
_TOO_MANY = phrase("These are too many files for one upload. Choose a smaller folder.")
_KEEP_ALIVE_SECONDS = 20

Id = Annotated[int, Field(ge=0, lt=2**31)]
_Path = Annotated[str, Field(min_length=1, max_length=2000)]
_PATHS = TypeAdapter(list[_Path])


class _Batch(BaseModel):
    """Whose screen showed what, when the files were chosen."""

    user: str
    specimen: Id | None = None
    revision: Id = 0
    one_specimen: bool = False
    film: Literal["", "thin", "thick"] = ""

    @property
    def seen(self) -> Seen | None:
        return None if self.specimen is None else Seen(self.specimen, self.revision)


def _route(name: str, handle: Callable[[Request, _Batch], Awaitable[Response]]) -> Route:
    @wraps(handle)
    async def answer(request: Request) -> Response:
        with speaking_to(request):
            try:
                batch = _Batch.model_validate(dict(request.query_params))
                await run_in_threadpool(require_user, request, batch.user)
                return await handle(request, batch)
            except (ValidationError, ClientDisconnect):
                return JSONResponse({"problem": tr("The upload is incomplete. Add it again.")}, 400)
            except MalariaError as error:
                return _refusal(error)

    return Route(f"{UPLOADS}/{name}", answer, methods=["POST"])


def _refusal(error: MalariaError) -> Response:
    may_vouch = isinstance(error, uploads.SubfoldersError)
    return JSONResponse({"problem": translated(str(error)), "mayVouch": may_vouch}, 409)


def require_user(request: Request, name: str) -> None:
    """A browser's tabs share one sign-in, which may have changed since the page was drawn."""
    store = context.store()
    token = request.cookies.get(context.COOKIE, "")
    allowed = (
        accounts.users(store)
        if context.is_demo()
        else [accounts.signed_in_user(store, token, active_now=True)]
    )
    if not any(user and user.name == name for user in allowed):
        raise RuleError("Someone else has signed in. Reload the page, then try again.")


async def read_body(request: Request, most_bytes: int, refusal: str) -> bytes:
    """A small one, in memory."""
    return b"".join([chunk async for chunk in _chunks(request, most_bytes, refusal)])


async def _chunks(request: Request, most_bytes: int, refusal: str) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise RuleError(refusal)
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > most_bytes:
            raise RuleError(refusal)
        yield chunk


async def _paths(request: Request) -> list[str]:
    return _PATHS.validate_json(await read_body(request, _MOST_LISTED_BYTES, _TOO_MANY))


async def _layout(request: Request, _: _Batch) -> Response:
    await run_in_threadpool(uploads.check_layout, await _paths(request))
    return JSONResponse({})


async def _file(request: Request, batch: _Batch) -> Response:
    (path,) = _PATHS.validate_python([request.query_params.get("path")])
    with ExitStack() as on_failure:
        spool = on_failure.enter_context(Spool(context.store().home))
        try:
            async for chunk in _chunks(request, limits.MAX_UPLOAD_BYTES, TOO_LARGE):
                spool.write(chunk)
        except OSError as error:
            raise StoreError(f"A picture could not be saved: {error.strerror}.") from error
        on_failure.pop_all()
    return await _kept_alive(asyncio.create_task(run_in_threadpool(_receive, batch, path, spool)))


def _receive(batch: _Batch, path: str, spool: Spool) -> Response:
    try:
        with spool:
            receipt = uploads.receive(
                context.store(),
                batch.user,
                batch.seen,
                PictureFile(path, spool.reader),
                one_specimen=batch.one_specimen,
                film=batch.film or None,
            )
    except MalariaError as error:
        return _refusal(error)
    context.analyst().wanted.set()
    skipped = [{"path": one.file, "reason": translated(one.reason)} for one in receipt.skipped]
    return JSONResponse(
        {
            "seen": receipt.seen,
            "accession": receipt.accession,
            "pictures": receipt.pictures,
            "skipped": skipped,
        }
    )


async def _kept_alive(work: asyncio.Task[Response]) -> Response:
    """A video or a scan can take minutes, and a proxy gives up on silence. JSON allows spaces."""

    async def is_done() -> bool:
        return bool((await asyncio.wait([work], timeout=_KEEP_ALIVE_SECONDS))[0])

    async def spaces_then_answer() -> AsyncIterator[bytes]:
        yield b" "
        while not await is_done():
            yield b" "
        yield bytes(work.result().body)

    if await is_done():
        return work.result()
    return StreamingResponse(spaces_then_answer(), media_type="application/json")


async def _missing(request: Request, batch: _Batch) -> Response:
    if batch.seen:
        missing = [Rejection(path, _STOPPED) for path in await _paths(request)]
        await run_in_threadpool(
            uploads.log_missing, context.store(), batch.user, batch.seen, missing
        )
    return JSONResponse({})


ROUTES = [_route("layout", _layout), _route("file", _file), _route("missing", _missing)]
