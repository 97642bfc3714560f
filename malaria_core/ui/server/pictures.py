"""The addresses of stored pictures. The gate stands before them."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from malaria_core.laboratory.specimens.pictures import cell_picture, field_picture, field_thumbnail
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, FieldRow, Specimen
from malaria_core.ui import context

PICTURES = "/field/"
_HIGHEST_ID = 2**31 - 1
Shown = TypeVar("Shown", FieldRow, CellRow)


def _route(path: str, table: type[Shown], picture: Callable[[Store, Shown], bytes]) -> Route:
    def answer(request: Request) -> Response:
        store = context.store()
        with store.read() as session:
            row = session.get(table, min(request.path_params["id"], _HIGHEST_ID))
            if row is None or session.get_one(Specimen, row.specimen_id).erased:
                return PlainTextResponse("There is no such picture.", 404)
            return Response(picture(store, row), media_type="image/jpeg")

    return Route(PICTURES + path + "{id:int}", answer)


ROUTES = [
    _route("", FieldRow, field_picture),
    _route("thumbnail/", FieldRow, field_thumbnail),
    _route("cell/", CellRow, lambda store, row: cell_picture(store, row.field, row.x, row.y)),
]
