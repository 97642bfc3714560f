"""Sample specimens in every state. Their verdicts are scripted from the simulator's truth."""

import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import select

from malaria_core.files import PictureFile
from malaria_core.films.kind import UNSURE
from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.labels import STAGES
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.assurance import audits, second_reads
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.calls import record_call
from malaria_core.laboratory.review import decisions, queue
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.learning.simulation.film import Scene, Truth, simulate
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen, User, now
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track


@dataclass(frozen=True)
class Sample:
    patient: str
    hours_ago: float
    parasites: dict[str, int]
    """In each field."""
    reaches: str
    fields: int = 2


SAMPLES = (
    Sample("SIM-A", 75, {"ring": 13}, "signed"),
    Sample("SIM-A", 51, {"ring": 5}, "signed"),
    Sample("SIM-B", 49, {}, "signed"),
    Sample("SIM-A", 27, {"ring": 1, "gametocyte": 1}, "signed"),
    Sample("SIM-C", 26, {"trophozoite": 2}, "amending"),
    Sample("SIM-D", 5, {}, "void", fields=0),
    Sample("SIM-A", 3, {"gametocyte": 1}, "reviewed"),
    Sample("SIM-E", 2, {"ring": 1}, "unsure"),
    Sample("SIM-F", 0.2, {}, "analysed", fields=0),
    Sample(
        "SIM-G",
        0.7,
        {"ring": 9, "trophozoite": 2, "schizont": 1, "gametocyte": 1},
        "analysed",
        fields=3,
    ),
)


class Demo:
    def __init__(self, store: Store) -> None:
        self.store, self.truth = store, dict[str, list[Truth]]()
        self.supervisor, self.first, self.second, self.third = (
            accounts.add_user(
                store,
                accounts.MACHINE,
                name,
                secrets.token_urlsafe(),
                supervisor=number == 0,
                may_sign=number < 2,
            )
            for number, name in enumerate(
                ["demo-supervisor", *(f"demo-microscopist-{n}" for n in (1, 2, 3))]
            )
        )

    def fill(self, real_fields: dict[str, list[Path]]) -> None:
        change_settings(
            self.store, self.supervisor, "Demo", laboratory="Demo laboratory", second_read_share=0
        )
        ids = [
            self._specimen(number, sample)
            for number, sample in enumerate(track(SAMPLES, "Simulating specimens"), 1)
        ]
        self._audit()
        self._read_again(ids[:4])
        for source, paths in real_fields.items():
            specimen_id = registration.register(
                self.store, self.first.name, f"PUBLIC-{source}", f"public data: {source}"
            )
            list(
                add_fields(
                    self.store,
                    self.first.name,
                    specimen_id,
                    [PictureFile(path.name, path) for path in paths],
                )
            )

    def _specimen(self, number: int, sample: Sample) -> int:
        store, received = self.store, now() - timedelta(hours=sample.hours_ago)
        specimen_id = registration.register(
            store,
            self.first.name,
            f"SIMULATED-{number:02}",
            sample.patient,
            received - timedelta(minutes=25),
        )
        files = list(
            in_parallel(
                lambda index: self._picture(sample, 100 * number + index), range(sample.fields)
            )
        )
        list(add_fields(store, self.first.name, specimen_id, files))
        if sample.reaches == "void":
            registration.void(store, self.first, self._entry(specimen_id).seen, "The slide broke")
        elif sample.reaches != "analysed":
            self._review(specimen_id, leave_unsure=sample.reaches == "unsure")
        if sample.reaches in ("signed", "amending"):
            self._sign(specimen_id, "vivax" if "trophozoite" in sample.parasites else "falciparum")
        if sample.reaches == "amending":
            signing.open_amendment(
                store,
                self.supervisor,
                self._entry(specimen_id).seen,
                "The species is to be checked",
            )
        with store.write() as session:  # spread over some days, so that the trends show
            specimen = session.get_one(Specimen, specimen_id)
            specimen.received_at = received
            specimen.signed_at = specimen.signed_at and received + timedelta(
                minutes=20 + 4 * number
            )
            for field in session.scalars(
                select(FieldRow).where(FieldRow.specimen_id == specimen_id)
            ):
                field.added_at = received
        return specimen_id

    def _picture(self, sample: Sample, seed: int) -> PictureFile:
        objects = {**sample.parasites, "leukocyte": seed % 2, "other": 7}
        film, name = (
            simulate(Scene(1400, 1050, 54, coverage=0.5, objects=objects, dirt=0.03), seed),
            f"simulated-{seed}.jpg",
        )
        self.truth[name] = film.objects
        return PictureFile(name, film.jpeg())

    def _true_verdict(self, field: FieldRow, x: int, y: int) -> str:
        distance, label = min(
            (np.hypot(truth.x - x, truth.y - y), truth.label) for truth in self.truth[field.file]
        )
        return THIN.proposed_verdict(label if distance < field.diameter / 2 else "other")

    def _review(self, specimen_id: int, *, leave_unsure: bool) -> None:
        with self.store.read() as session:
            verdicts = [
                decisions.Verdict(row.id, 0, self._true_verdict(row.field, row.x, row.y))
                for row in queue.waiting_cells(session, specimen_id, self.first)
            ]
        if leave_unsure:
            verdicts[-1] = decisions.Verdict(verdicts[-1].cell_id, 0, UNSURE)
        decisions.decide(
            self.store, self.first, specimen_id, verdicts, singly=True, note="Scripted for the demo"
        )

    def _entry(self, specimen_id: int) -> Entry:
        with self.store.read() as session:
            return entries(session, Specimen.id == specimen_id)[0]

    def _sign(self, specimen_id: int, species: str) -> None:
        entry = self._entry(specimen_id)
        positive = entry.result.parasites_seen
        registration.record_findings(
            self.store,
            self.first,
            entry.seen,
            species=species if positive else None,
            rapid_test="positive" if positive else "not done",
        )
        if (entry := self._entry(specimen_id)).result.alerts:
            record_call(self.store, self.first, entry.seen, "the ward's doctor")
        entry = self._entry(specimen_id)
        signing.sign(self.store, self.first, entry.seen, entry.conclusion)

    def _audit(self) -> None:
        rng = random.Random(0)
        for whole_field in [False] * 40 + [True] * 4:
            audit = audits.next_audit(self.store, self.second, whole_field=whole_field, rng=rng)
            if audit and audit.number is not None:
                with self.store.read() as session:
                    cell = cells_of(session, audit.field)[audit.number]
                audits.audit_cell(
                    self.store,
                    self.second,
                    audit.id,
                    self._true_verdict(audit.field, cell.x, cell.y),
                )
            elif audit:
                places = [
                    (truth.x, truth.y)
                    for truth in self.truth[audit.field.file]
                    if truth.label in STAGES
                ]
                audits.audit_field(self.store, self.second, audit.id, places)

    def _read_again(self, specimen_ids: Sequence[int]) -> None:
        """Two reads agree; one waits for a third reader; one is overturned by the third."""
        agreeing, awaiting, clear, overturned = specimen_ids
        for specimen_id in specimen_ids:
            second_reads.request_second_read(self.store, self.supervisor, specimen_id)
        reads: list[tuple[int, User, int]] = [
            (agreeing, self.second, 2), (awaiting, self.second, 14), (clear, self.second, 0),
            (overturned, self.second, 9), (overturned, self.third, 10),
        ]  # fmt: skip
        for specimen_id, reader, extra in reads:
            tally = self._entry(specimen_id).conclusion.films[THIN.name]
            seen = tally.parasitized + extra
            second_reads.submit_read(
                self.store,
                reader,
                specimen_id,
                second_reads.Reading(
                    tally.reference_cells, seen, seen > 0, "falciparum" if seen else None
                ),
            )
