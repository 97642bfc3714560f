"""The address to which the eyepiece counter sends its presses. The gate stands before it."""

from typing import Annotated

from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from malaria_core.errors import MalariaError, StoreError
from malaria_core.laboratory.reports.counter import counter_state
from malaria_core.laboratory.specimens.eyepiece import add_presses
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.language import tr, translated
from malaria_core.ui import context
from malaria_core.ui.server.sign_in import speaking_to
from malaria_core.ui.server.uploads import Id, require_user

PRESSES = "/presses"


class _Presses(BaseModel):
    """Whose screen showed what, when the keys were pressed."""

    user: str
    specimen: Id
    revision: Id
    batch: Annotated[str, Field(min_length=1, max_length=40)]
    presses: Annotated[str, Field(min_length=1, max_length=1000)]


def _count(request: Request, sent: _Presses) -> dict[str, object]:
    store = context.store()
    require_user(request, sent.user)
    add_presses(store, sent.user, Seen(sent.specimen, sent.revision), sent.batch, sent.presses)
    return counter_state(store, sent.specimen)


async def _answer(request: Request) -> Response:
    with speaking_to(request):
        try:
            sent = _Presses.model_validate(dict(request.query_params))
            return JSONResponse(await run_in_threadpool(_count, request, sent))
        except ValidationError:
            return JSONResponse({"problem": tr("The presses could not be read.")}, 400)
        except MalariaError as error:
            # The browser keeps its presses through a store's trouble, and sends them again.
            status = 503 if isinstance(error, StoreError) else 409
            return JSONResponse({"problem": translated(str(error))}, status)


ROUTES = [Route(PRESSES, _answer, methods=["POST"])]
