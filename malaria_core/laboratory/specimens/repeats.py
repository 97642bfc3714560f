"""Keeping the store's fields in step with the cells that several of them show."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from sqlalchemy import Engine, select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.registry import film_kind
from malaria_core.laboratory.events import Action, log_event, required
from malaria_core.laboratory.sightings import Comparisons, Mosaic, Sighting, View
from malaria_core.laboratory.specimens.dust_marks import mark_dust
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_as_analysed, get_field
from malaria_core.laboratory.specimens.revisions import changeable
from malaria_core.laboratory.specimens.tallies import recount
from malaria_core.laboratory.specimens.verdict_log import carry_verdict
from malaria_core.records import Cell, Flag, Tile
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, FieldRow, Specimen, User


@lru_cache(maxsize=4)
def _comparisons(database: Engine, specimen_id: int, film: str) -> Comparisons:
    """Kept between transactions, which is safe: they follow from the pictures alone."""
    return Comparisons.of(film)


def new_cell_row(field: FieldRow, number: int, cell: Cell) -> CellRow:
    """For an outlined cell. `match_fields` then says whether it counts."""
    return CellRow(
        specimen_id=field.specimen_id,
        field=field,
        number=number,
        x=cell.x,
        y=cell.y,
        label=cell.prediction.label,
        p_parasitized=cell.prediction.p_parasitized,
        flag=cell.prediction.flag,
        counted=False,
        queued=False,
        revision=0,
    )


class _StoredFilm:
    """One film of a specimen, within a transaction. A view's key is its field's id."""

    def __init__(self, session: Session, specimen_id: int, film: str) -> None:
        self._session = session
        self._specimen_id = specimen_id
        self._kind = film_kind(film)
        self._rows: dict[int, dict[int, CellRow]] = {}
        own = (FieldRow.specimen_id == specimen_id) & (FieldRow.film == film)
        digests = dict(session.execute(select(FieldRow.id, FieldRow.digest).where(own)).all())
        self._known = _comparisons(session.get_bind(), specimen_id, film)
        self._mosaic = Mosaic(digests, self._load, self._known)

    def _load(self, field_id: int) -> View:
        field = self._session.get_one(FieldRow, field_id)
        cells = cells_as_analysed(self._session, field)
        rows = cell_rows_of(self._session, field)
        picked = [row for row in rows if row.number is None]
        self._rows[field_id] = {row.number: row for row in rows if row.number is not None}
        self._rows[field_id].update(enumerate(picked, len(cells)))
        places = [(row.x, row.y) for row in picked]
        return View(
            field.digest,
            field.diameter,
            field.sharpness,
            cells,
            places,
            field.excluded,
            Tile(**field.tile) if field.tile else None,
            (field.width, field.height),
        )

    def match(self, field_ids: Collection[int]) -> None:
        if self._kind.is_sparse:
            dusted = mark_dust(self._session, self._specimen_id, self._kind.name, self._known)
            self._mosaic.view.cache_clear()
            field_ids = {*field_ids, *dusted}
        is_repeat: dict[int, dict[int, bool]] = defaultdict(dict)
        shares_until: dict[int, int] = defaultdict(int)
        for sightings in self._mosaic.cells_in(field_ids):
            for sighting in sightings:
                is_repeat[sighting.view][sighting.number] = sighting != sightings[0]
                shares_until[sighting.view] = max(shares_until[sighting.view], sightings[0].view)
            self._update_rows(sightings)
        for field_id, repeats in is_repeat.items():
            field = self._session.get_one(FieldRow, field_id)
            field.shares_until = max(field.shares_until, shares_until[field_id])
            self._update_field(field, repeats)

    def _update_rows(self, sightings: list[Sighting]) -> None:
        """The best sighting's row stands for the cell, and the others point to it."""
        if not any(number in self._rows[view] for view, number in sightings):
            return
        rows = list(map(self._row_of, sightings))
        best = rows[0]
        cells = self._mosaic.view(sightings[0].view).cells
        parasites = film_kind(best.field.film).parasite_labels
        called = any(row.label in parasites and not row.field.excluded for row in rows)
        for row in rows:
            row.better = best
            row.counted = row.queued = False
        best.better = None
        cell = None if best.number is None else cells[best.number]
        best.counted = not (cell and cell.edge)
        best.flag = Flag.PARASITE if called else cell.prediction.flag if cell else None
        if any(row.revision for row in rows):
            self._session.flush()  # the best row may be new
            carry_verdict(self._session, best)

    def _row_of(self, sighting: Sighting) -> CellRow:
        view, number = sighting
        if number not in self._rows[view]:
            field = self._session.get_one(FieldRow, view)
            row = new_cell_row(field, number, self._mosaic.view(view).cells[number])
            self._rows[view][number] = row
            self._session.add(row)
        return self._rows[view][number]

    def _update_field(self, field: FieldRow, is_repeat: dict[int, bool]) -> None:
        """`is_repeat` has the cells that were just matched. The others stay as they were."""
        cells = self._mosaic.view(field.id).cells
        before = set(field.duplicates)
        duplicates = {n for n in range(len(cells)) if is_repeat.get(n, n in before)}
        field.duplicates = sorted(duplicates)
        field.cleared_cells = sum(
            not cell.edge and cell.prediction.label in self._kind.rule.reference_labels
            for number, cell in enumerate(cells)
            if number not in duplicates and number not in self._rows[field.id]
        )


def match_fields(session: Session, specimen: Specimen, *changed: FieldRow) -> None:
    """Find again which sighting stands for each cell of some fields, or of all, and recount."""
    own = select(FieldRow.film, FieldRow.id).where(FieldRow.specimen_id == specimen.id)
    if changed:
        own = own.where(FieldRow.id.in_([field.id for field in changed]))
    field_ids = defaultdict(list)
    for film, field_id in session.execute(own):
        field_ids[film].append(field_id)
    for film, ids in field_ids.items():
        _StoredFilm(session, specimen.id, film).match(ids)
    if not changed:
        specimen.recount_due = False
    recount(session, specimen)


def recount_older_specimens(store: Store) -> None:
    """For those that were open when the store was migrated, and so counted by older rules."""
    with store.read() as session:
        due = session.scalars(select(Specimen.id).where(Specimen.recount_due, ~Specimen.void)).all()
    for specimen_id in due:
        with store.write() as session:
            match_fields(session, session.get_one(Specimen, specimen_id))


def set_excluded(store: Store, user: User, field_id: int, reason: str, *, excluded: bool) -> None:
    """Take a field out of the count or put it back. A cell that another shows keeps its verdict."""
    with store.write() as session:
        field = get_field(session, field_id)
        specimen = changeable(session, field.specimen_id)
        if field.excluded == excluded:
            raise ConflictError(f"This field is {'excluded' if excluded else 'included'} already.")
        if not excluded and as_other_film(session, specimen.id, field.digest, field.film):
            raise RuleError("This picture is counted as another film. Correct its film instead.")
        write_exclusion(session, user.name, field, required(reason, "a reason"), excluded=excluded)


def write_exclusion(
    session: Session, user: str, field: FieldRow, reason: str, *, excluded: bool
) -> None:
    """Within a transaction in which the specimen is known to be open."""
    field.excluded = excluded
    action = Action.FIELD_EXCLUDED if excluded else Action.FIELD_INCLUDED
    log_event(session, user, action, field.specimen_id, reason, field=field.id)
    match_fields(session, session.get_one(Specimen, field.specimen_id), field)


def as_other_film(session: Session, specimen_id: int, digest: str, film: str) -> list[FieldRow]:
    """The specimen's included fields of this picture that are not of this film."""
    same = (FieldRow.specimen_id == specimen_id) & (FieldRow.digest == digest)
    return list(
        session.scalars(select(FieldRow).where(same, FieldRow.film != film, ~FieldRow.excluded))
    )
