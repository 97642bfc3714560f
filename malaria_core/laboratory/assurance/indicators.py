"""The figures by which a supervisor watches the laboratory and the model."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.films.kind import UNSURE
from malaria_core.films.thin.verdicts import MODEL_LABEL_OF
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.worklist import IS_OPEN, entries
from malaria_core.store.tables import Audit, CellRow, Decision, FieldRow, Read, Specimen
from malaria_core.system.statistics import exact_interval, kappa


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        return exact_interval(self.hits, self.total)


def backlog(session: Session) -> Counter[str]:
    return Counter(entry.state for entry in entries(session, IS_OPEN))


def turnaround_minutes(session: Session, since: datetime) -> list[float]:
    """From registration to the first signature."""
    times = session.execute(
        select(Specimen.received_at, Specimen.signed_at).where(Specimen.signed_at >= since)
    )
    return [(signed - received).total_seconds() / 60 for received, signed in times if signed]


def overrides(session: Session, since: datetime) -> pd.DataFrame:
    """Standing verdicts, counted by `reader`, `label` and `verdict`, with `overridden`."""
    groups = (Decision.user, Decision.model_label, Decision.verdict)
    rows = session.execute(
        select(*groups, func.count())
        .join(CellRow, (CellRow.id == Decision.cell_id) & (CellRow.revision == Decision.revision))
        .where(Decision.at >= since, Decision.verdict != UNSURE)
        .group_by(*groups)
    )
    return pd.DataFrame(
        [
            (
                user,
                label or "not found",
                verdict,
                count,
                count * (MODEL_LABEL_OF[str(verdict)] != label),
            )
            for user, label, verdict, count in rows
        ],
        columns=["reader", "label", "verdict", "verdicts", "overridden"],
    )


def miss_rates(session: Session, since: datetime) -> tuple[Rate, Rate]:
    """Of cleared cells, those with a parasite; of whole fields' parasites, those not flagged."""
    done = session.execute(
        select(Audit.number, Audit.verdict, Audit.parasites, Audit.missed).where(
            Audit.done_at >= since, ~Audit.decoy
        )
    ).all()
    cells = [audit.missed for audit in done if audit.number is not None and audit.verdict != UNSURE]
    fields = [audit for audit in done if audit.number is None]
    return Rate(sum(cells), len(cells)), Rate(
        sum(audit.missed for audit in fields), sum(audit.parasites for audit in fields)
    )


def blind_reads(session: Session, since: datetime) -> list[tuple[Read, str]]:
    """Each with its specimen's accession number, the newest first."""
    found = (
        select(Read, Specimen.accession)
        .join(Specimen)
        .where(Read.at >= since)
        .order_by(Read.id.desc())
    )
    return [(read, accession) for read, accession in session.execute(found)]


def presence_kappa(reads: list[Read]) -> float | None:
    """Between the first and the second reader, on whether there are parasites."""
    table = np.zeros((2, 2), int)
    for read in reads:
        table[int(read.first_present), int(read.present)] += not read.third
    return kappa(table)


def drift(session: Session, since: datetime) -> pd.DataFrame:
    """By day: the mean stain and sharpness of the fields, and the share of cells flagged."""
    day = func.date(FieldRow.added_at)
    rows = session.execute(
        select(
            day,
            func.avg(FieldRow.stain[1].as_float()),
            func.avg(FieldRow.sharpness),
            1.0 * func.sum(FieldRow.cells_flagged) / func.sum(FieldRow.cells_found),
        )
        .where(FieldRow.added_at >= since, ~FieldRow.excluded)
        .group_by(day)
        .order_by(day)
    )
    return pd.DataFrame(rows.all(), columns=["day", "stain", "sharpness", "flagged"])


def recent_probabilities(session: Session, fields: int = 60) -> np.ndarray:
    """p_parasitized of the latest fields' cells, to preview what a threshold would flag."""
    latest = session.scalars(
        select(FieldRow).where(~FieldRow.excluded).order_by(FieldRow.id.desc()).limit(fields)
    )
    return np.array(
        [cell.prediction.p_parasitized for field in latest for cell in cells_of(session, field)]
    )
