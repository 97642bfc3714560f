"""The addresses of stored pictures. The gate stands before them."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from malaria_core.laboratory.specimens.pictures import cell_picture, field_picture
from malaria_core.store.tables import CellRow, FieldRow, Specimen
from malaria_core.ui import context

PICTURES = "/field/"
_HIGHEST_ID = 2**31 - 1


def _picture(request: Request, table: type[FieldRow] | type[CellRow]) -> Response:
    store = context.store()
    with store.read() as session:
        row = session.get(table, min(request.path_params["id"], _HIGHEST_ID))
        if (
            not isinstance(row, FieldRow | CellRow)
            or session.get_one(Specimen, row.specimen_id).erased
        ):
            return PlainTextResponse("There is no such picture.", 404)
        if isinstance(row, CellRow):
            return Response(cell_picture(store, row.field, row.x, row.y), media_type="image/jpeg")
        return Response(field_picture(store, row), media_type="image/jpeg")


ROUTES = [
    Route(PICTURES + "{id:int}", lambda request: _picture(request, FieldRow)),
    Route(PICTURES + "cell/{id:int}", lambda request: _picture(request, CellRow)),
]
