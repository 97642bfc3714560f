"""The figures by which a supervisor watches the laboratory and the model.

A study's slides are left out: they may be of another stain, camera and time.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.assurance.second_reads import due_for
from malaria_core.laboratory.review.misses import reviewers_verdict, ruling_on
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.worklist import IS_OPEN, IS_ROUTINE, entries
from malaria_core.language import phrase
from malaria_core.store.tables import (
    Audit,
    AuditMark,
    CellRow,
    Decision,
    FieldRow,
    Read,
    Specimen,
    User,
)
from malaria_core.system.statistics import exact_interval, kappa


@dataclass(frozen=True)
class Rate:
    """So many of so many."""

    hits: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the share."""
        return exact_interval(self.hits, self.total)

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.total + other.total)


@dataclass(frozen=True)
class MissRates:
    """What the model and the reviewers miss, kept apart."""

    cleared_cells: Rate
    """Of the audited cells that the model cleared, those that held a parasite."""
    by_model: Rate
    """Of the parasites in audited fields, those that the model did not flag."""
    by_people: Rate
    """Of the auditors' parasites on which a reviewer gave a verdict, those that were dismissed."""


def backlog(session: Session) -> Counter[str]:
    """The open specimens, by state."""
    return Counter(entry.state for entry in entries(session, IS_ROUTINE, IS_OPEN))


def turnaround_minutes(session: Session, since: datetime) -> list[float]:
    """From registration to the first signature."""
    times = session.execute(
        select(Specimen.received_at, Specimen.signed_at).where(
            Specimen.signed_at >= since, IS_ROUTINE
        )
    )
    return [(signed - received).total_seconds() / 60 for received, signed in times if signed]


def overrides(session: Session, since: datetime, film: str = "thin") -> pd.DataFrame:
    """Standing verdicts, counted by `reader`, `label` and `verdict`, with `overridden`."""
    groups = (Decision.user, Decision.model_label, Decision.verdict)
    rows = session.execute(
        select(*groups, func.count())
        .join(CellRow, (CellRow.id == Decision.cell_id) & (CellRow.revision == Decision.revision))
        .join(FieldRow)
        .join(Specimen, Specimen.id == Decision.specimen_id)
        .where(IS_ROUTINE, Decision.at >= since, Decision.verdict != UNSURE, FieldRow.film == film)
        .group_by(*groups)
    )
    return pd.DataFrame(
        [
            (
                user,
                label or phrase("not found"),
                verdict,
                count,
                count * (not film_kind(film).agrees(str(verdict), label)),
            )
            for user, label, verdict, count in rows
        ],
        columns=["reader", "label", "verdict", "verdicts", "overridden"],
    )


def miss_rates(session: Session, since: datetime, film: str = "thin") -> MissRates:
    """From the audits. A supervisor's ruling counts in place of the auditor's opinion."""
    chosen = (Audit.done_at >= since) & (FieldRow.film == film)
    done = select(Audit.number, Audit.verdict, Audit.parasites, Audit.missed).join(FieldRow)
    audits = session.execute(done.where(chosen, ~Audit.decoy)).all()
    cells = [audit for audit in audits if audit.number is not None and audit.verdict != UNSURE]
    fields = [audit for audit in audits if audit.number is None]
    cleared = Rate(sum(audit.missed for audit in cells), len(cells))
    by_model = Rate(sum(audit.missed for audit in fields), sum(audit.parasites for audit in fields))
    by_people = Rate(0, 0)
    for mark in session.scalars(select(AuditMark).join(Audit).join(FieldRow).where(chosen)).all():
        ruling = ruling_on(session, mark)
        is_overruled = ruling is not None and ruling not in parasite_verdicts()
        if mark.audit.verdict == UNSURE:
            cleared += Rate(int(ruling in parasite_verdicts()), int(ruling is not None))
        elif is_overruled and mark.audit.number is None:
            by_model += Rate(-int(not mark.flagged), -1)
        elif is_overruled:
            cleared += Rate(-int(not (mark.flagged or mark.audit.decoy)), 0)
        elif reviewed_as := reviewers_verdict(mark):
            by_people += Rate(int(reviewed_as not in parasite_verdicts()), 1)
    return MissRates(cleared, by_model, by_people)


def blind_reads(session: Session, since: datetime, user: User) -> list[tuple[Read, str]]:
    """Each with its accession number, the newest first, but none that would unblind this user."""
    unseen = [specimen.id for specimen in due_for(session, user)]
    found = select(Read, Specimen.accession).join(Specimen)
    found = found.where(Read.at >= since, ~Specimen.erased, Specimen.id.not_in(unseen))
    return [(read, name) for read, name in session.execute(found.order_by(Read.id.desc()))]


def presence_kappa(reads: list[Read]) -> float | None:
    """Between the first and the second reader, on whether there are parasites."""
    table = np.zeros((2, 2), int)
    for read in reads:
        table[int(read.first_present), int(read.present)] += not read.third
    return kappa(table)


def drift(session: Session, since: datetime, film: str = "thin") -> pd.DataFrame:
    """By the laboratory's day: the mean stain and sharpness, and the share of cells flagged."""
    # A specimen's fields are summed by the database, which knows no time zones.
    sums = (
        FieldRow.stain[1].as_float(),
        FieldRow.sharpness,
        FieldRow.cells_flagged,
        FieldRow.cells_found,
    )
    rows = session.execute(
        select(func.min(FieldRow.added_at), func.count(), *map(func.sum, sums))
        .join(Specimen)
        .where(IS_ROUTINE, FieldRow.added_at >= since, FieldRow.film == film, ~FieldRow.excluded)
        .group_by(FieldRow.specimen_id, func.date(FieldRow.added_at))
    )
    zone = current_settings(session).zone
    specimens = pd.DataFrame(
        [(at.astimezone(zone).date(), *totals) for at, *totals in rows],
        columns=["day", "fields", "stain", "sharpness", "flagged", "found"],
    )
    days = specimens.groupby("day", as_index=False).sum()
    return days[["day"]].assign(
        stain=days["stain"] / days["fields"],
        sharpness=days["sharpness"] / days["fields"],
        flagged=days["flagged"] / days["found"].clip(lower=1),
    )
