"""The addresses to which the uploader sends files. The gate has already checked the sign-in."""

import io
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from malaria_core.errors import MalariaError, RuleError
from malaria_core.files import PictureFile
from malaria_core.imaging.formats import limits
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens import uploads
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.records import Rejection
from malaria_core.ui import context

UPLOADS = "/uploads"
TOO_LARGE = f"It is larger than {limits.MAX_BYTES // 10**6:,} MB. Save or pack it smaller."
_STOPPED = "Its upload was stopped before it arrived. Add it again."
_MOST_LISTED_BYTES = 2_000_000
_TOO_MANY = "These are too many files for one upload. Choose a smaller folder."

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
        try:
            batch = _Batch.model_validate(dict(request.query_params))
            await run_in_threadpool(require_user, request, batch.user)
            return await handle(request, batch)
        except (ValidationError, ClientDisconnect):
            return JSONResponse({"problem": "The upload is incomplete. Add it again."}, 400)
        except MalariaError as error:
            may_vouch = isinstance(error, uploads.SubfoldersError)
            return JSONResponse({"problem": str(error), "mayVouch": may_vouch}, 409)

    return Route(f"{UPLOADS}/{name}", answer, methods=["POST"])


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


async def _body(request: Request, most_bytes: int, refusal: str) -> bytes:
    """It stays in memory, so a picture that is refused or cut short leaves no file behind."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise RuleError(refusal)
    body = io.BytesIO()
    async for chunk in request.stream():
        if body.tell() + len(chunk) > most_bytes:
            raise RuleError(refusal)
        body.write(chunk)
    return body.getvalue()


async def _paths(request: Request) -> list[str]:
    return _PATHS.validate_json(await _body(request, _MOST_LISTED_BYTES, _TOO_MANY))


async def _layout(request: Request, _: _Batch) -> Response:
    await run_in_threadpool(uploads.check_layout, await _paths(request))
    return JSONResponse({})


async def _file(request: Request, batch: _Batch) -> Response:
    (path,) = _PATHS.validate_python([request.query_params.get("path")])
    file = PictureFile(path, await _body(request, limits.MAX_BYTES, TOO_LARGE))
    receipt = await run_in_threadpool(
        uploads.receive,
        context.store(),
        batch.user,
        batch.seen,
        file,
        one_specimen=batch.one_specimen,
        film=batch.film or None,
    )
    context.analyst().wanted.set()
    return JSONResponse(
        {
            "seen": receipt.seen,
            "accession": receipt.accession,
            "pictures": receipt.pictures,
            "skipped": [{"path": one.file, "reason": one.reason} for one in receipt.skipped],
        }
    )


async def _missing(request: Request, batch: _Batch) -> Response:
    if batch.seen:
        missing = [Rejection(path, _STOPPED) for path in await _paths(request)]
        await run_in_threadpool(
            uploads.log_missing, context.store(), batch.user, batch.seen, missing
        )
    return JSONResponse({})


ROUTES = [_route("layout", _layout), _route("file", _file), _route("missing", _missing)]
