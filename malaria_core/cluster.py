"""Fields analysed on a Dask cluster. Pictures travel with their tasks, so no folder is shared."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from malaria_core.errors import MalariaError, ModelError, PictureError
from malaria_core.films.recognising import Known, Models, analyse_field
from malaria_core.films.thick.model import Model as ThickModel
from malaria_core.films.thin.card import Thresholds
from malaria_core.films.thin.model import Model
from malaria_core.pipeline import Engine
from malaria_core.records import Field
from malaria_core.store.packing import pack, unpack
from malaria_core.system.disk import write_whole
from malaria_core.system.paths import SHIPPED_MODEL, SHIPPED_THICK_MODEL, cache_folder

_SHIPPED = (SHIPPED_MODEL, SHIPPED_THICK_MODEL)
_WAIT_SECONDS = 30
_MOST_IN_HAND = 128


class _Finished(BaseModel):
    """A field as it travels, and as it waits on disk. Its cells are packed apart."""

    model_config = ConfigDict(
        arbitrary_types_allowed=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        ser_json_inf_nan="constants",
    )

    field: Field
    cells: bytes


@contextmanager
def cluster(address: str) -> Iterator[Engine]:
    """An engine for `pipeline.analyse` that uses the Dask scheduler at `address`.

    Results are kept on disk until the block ends well, so a run that broke off can resume.
    """
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm import resolve_address
        from distributed.exceptions import WorkerStartTimeoutError
    except ImportError as error:
        raise MalariaError("--scheduler needs the cluster extra to be installed.") from error
    waiting_room = cache_folder() / "unfinished"
    used: set[str] = set()

    def analyse(data: bytes, name: str, models: Models, known: Known) -> Field:
        known = known._replace(portraits=False)  # they do not travel, and are cut when first shown
        key = hashlib.sha256(f"{_identity(models)} {known}".encode() + data).hexdigest()
        kept = waiting_room / f"{key}.json"
        if not kept.exists():
            thin, thick = (
                None if model.folder in _SHIPPED else model.folder.resolve()
                for model in (models.thin, models.thick)
            )
            arguments = (data, known, thin, thick, models.thin.card.thresholds, _identity(models))
            try:
                write_whole(kept, client.submit(_on_worker, *arguments, pure=False).result())
            except KilledWorker as error:
                raise PictureError("Each worker that tried this picture stopped.") from error
            except (FutureCancelledError, OSError, RuntimeError) as error:
                raise MalariaError(
                    f"The work on {address} broke off ({error}). The same command goes on from "
                    f"here."
                ) from error
        used.add(key)
        return _as_field(kept.read_bytes(), name)

    try:
        resolve_address(address)
        client = Client(address, timeout=_WAIT_SECONDS / 3, set_as_default=False)
        client.wait_for_workers(1, _WAIT_SECONDS)
    except (OSError, ValueError, WorkerStartTimeoutError) as error:
        raise MalariaError(f"No Dask scheduler with a worker answers at {address}.") from error
    with client:
        yield Engine(analyse, min(_MOST_IN_HAND, 2 * sum(client.nthreads().values())))
    for path in list(waiting_room.glob("*")):  # also what a killed run left half written
        if path.name.partition(".")[0] in used:
            path.unlink(missing_ok=True)


def _identity(models: Models) -> str:
    return f"{models.thin.card.identity} {models.thick.card.identity}"


@cache
def _models(thin: Path | None, thick: Path | None) -> Models:
    return Models(Model(thin or SHIPPED_MODEL), ThickModel(thick or SHIPPED_THICK_MODEL))


def _on_worker(
    data: bytes,
    known: Known,
    thin: Path | None,
    thick: Path | None,
    thresholds: Thresholds,
    identity: str,
) -> bytes:
    own = _models(thin, thick)
    models = replace(
        own, thin=own.thin.with_thresholds(call=thresholds.call, review=thresholds.review)
    )
    if _identity(models) != identity:
        raise ModelError("A worker has another model. Install the same version on every machine.")
    field = analyse_field(data, "", models, known)
    finished = _Finished(field=replace(field, cells=()), cells=pack(field.cells))
    return finished.model_dump_json().encode()


def _as_field(result: bytes, name: str) -> Field:
    finished = _Finished.model_validate_json(result)
    return replace(finished.field, file=name, cells=unpack(finished.cells))
