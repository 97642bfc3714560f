"""Filling the demo's store. Every verdict and read is scripted from the simulator's truth."""

import random
from contextlib import suppress
from datetime import datetime, timedelta
from math import dist
from pathlib import Path

from malaria_core.cli.demo.samples import PATIENTS, SAMPLES, Reaches, Sample, SecondRead
from malaria_core.cli.demo.staff import SUPERVISOR, add_user
from malaria_core.cli.demo.study import add_study
from malaria_core.errors import ConflictError, RuleError
from malaria_core.files import PictureFile
from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind
from malaria_core.films.thin.labels import STAGES
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.assurance import audits, second_reads
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.calls import record_call
from malaria_core.laboratory.review import decisions, queue
from malaria_core.laboratory.settings import Settings, change_settings
from malaria_core.laboratory.specimens import eyepiece, registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.worklist import Entry, entry_of
from malaria_core.learning.simulation.film import Truth
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen, User, now
from malaria_core.ui.views.demo.slides import Slide

_AUDITED_CELLS = 40
_WRONG_SPECIES = "ovale"


class Demo:
    """Four accounts, which take the sample specimens through the laboratory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._truth: dict[str, list[Truth]] = {}
        self._supervisor = next(user for user in accounts.users(store) if user.name == SUPERVISOR)
        self._first = add_user(store, "demo-microscopist-1", may_sign=True)
        self._second = add_user(store, "demo-microscopist-2")
        self._third = add_user(store, "demo-microscopist-3")

    def fill(self, real_fields: dict[str, list[Path]]) -> None:
        """`real_fields`, by source, become specimens that are analysed and no more."""
        store = self._store
        # Every specimen is drawn for a read, since a supervisor cannot read one that they sent.
        change_settings(
            store, self._supervisor, "Demo", laboratory="Demo laboratory", second_read_share=1
        )
        for number, sample in enumerate(SAMPLES, 1):
            with suppress(ConflictError, RuleError):  # a visitor has taken this one over
                self._add_specimen(number, sample)
        usual = Settings().second_read_share
        change_settings(store, self._supervisor, "Demo", second_read_share=usual)
        self._audit_cells()
        add_study(store, SUPERVISOR, store.home / "simulated-trial")
        for source, paths in real_fields.items():
            specimen_id = registration.register(
                store, self._first.name, f"PUBLIC-{source}", f"public data: {source}"
            )
            files = [PictureFile(path.name, path) for path in paths]
            list(add_fields(store, self._first.name, specimen_id, files))

    def _add_specimen(self, number: int, sample: Sample) -> None:
        store = self._store
        slide = Slide(number, sample.parasites, thick=sample.thick)
        files = [self._picture(slide, field) for field in range(sample.fields)]
        received = now() - timedelta(hours=sample.hours_ago)
        taken = received - timedelta(minutes=25)
        specimen_id = registration.register(
            store,
            self._first.name,
            f"SIMULATED-{number:02}",
            sample.patient,
            taken,
            **PATIENTS.get(sample.patient, {}),
        )
        list(add_fields(store, self._first.name, specimen_id, files))
        if sample.presses:
            self._count_at_eyepiece(specimen_id, sample)
        if sample.reaches is Reaches.VOID:
            registration.void(store, self._first, self._entry(specimen_id).seen, "The slide broke")
        elif files and sample.reaches is not Reaches.ANALYSED:
            self._review(specimen_id, sample)
        if sample.reaches in (Reaches.SIGNED, Reaches.AMENDING):
            self._sign(specimen_id, "vivax" if "trophozoite" in sample.parasites else "falciparum")
        if sample.reaches is Reaches.AMENDING:
            seen = self._entry(specimen_id).seen
            signing.open_amendment(store, self._supervisor, seen, "The species is to be checked")
        if sample.second_read:
            self._read_again(specimen_id, sample.second_read)
        if sample.dismisses_one:
            self._audit_every_field()
        self._move_back(specimen_id, received, turnaround=timedelta(minutes=20 + 4 * number))

    def _move_back(self, specimen_id: int, received: datetime, turnaround: timedelta) -> None:
        """The specimens are spread over some days, so that the trends show.

        The time of a signature is in its report, and cannot be moved.
        """
        with self._store.write() as session:
            specimen = session.get_one(Specimen, specimen_id)
            specimen.received_at = (specimen.signed_at or received + turnaround) - turnaround
            for field in fields_of(session, specimen_id):
                field.added_at = received

    def _count_at_eyepiece(self, specimen_id: int, sample: Sample) -> None:
        seen = self._entry(specimen_id).seen
        eyepiece.add_presses(self._store, self._supervisor.name, seen, "demo", sample.presses)
        if sample.reaches is not Reaches.ANALYSED:
            stages = ["ring"] if eyepiece.Press.PARASITE in sample.presses else []
            eyepiece.finish(self._store, self._supervisor, seen, len(sample.presses), stages)

    def _picture(self, slide: Slide, field: int) -> PictureFile:
        film = slide.film(field)
        file = slide.file(field, film)
        self._truth[file.name] = film.objects
        return file

    def _entry(self, specimen_id: int) -> Entry:
        with self._store.read() as session:
            return entry_of(session, specimen_id)

    def _truth_of(self, field: FieldRow) -> list[Truth]:
        if field.file not in self._truth:
            raise ConflictError("A visitor has added this field.")
        return self._truth[field.file]

    def _true_verdict(self, field: FieldRow, x: int, y: int) -> str:
        distance, label = min(
            (dist((truth.x, truth.y), (x, y)), truth.label) for truth in self._truth_of(field)
        )
        kind = film_kind(field.film)
        if distance >= field.diameter / 2:
            label = "other"
        return kind.proposed_verdict(label if label in kind.label_names else "parasite")

    def _true_parasites(self, field: FieldRow) -> list[second_reads.Mark]:
        return [
            second_reads.Mark(int(truth.x), int(truth.y), truth.label == "gametocyte")
            for truth in self._truth_of(field)
            if truth.label in STAGES
        ]

    def _review(self, specimen_id: int, sample: Sample) -> None:
        with self._store.read() as session:
            verdicts = [
                decisions.Verdict.on(row, self._true_verdict(row.field, row.x, row.y))
                for row in queue.waiting_cells(session, specimen_id, self._first)
            ]
        if sample.reaches is Reaches.UNSURE:
            verdicts[-1] = verdicts[-1]._replace(verdict=UNSURE)
        if sample.dismisses_one:
            first = next(index for index, one in enumerate(verdicts) if one.verdict in STAGES)
            verdicts[first] = verdicts[first]._replace(verdict="platelet")
        note = "Scripted for the demo"
        decisions.decide(self._store, self._first, specimen_id, verdicts, singly=True, note=note)

    def _sign(self, specimen_id: int, species: str) -> None:
        entry = self._entry(specimen_id)
        positive = entry.result.parasites_seen
        registration.record_findings(
            self._store,
            self._first,
            entry.seen,
            species=species if positive else None,
            rapid_test="positive" if positive else "not done",
        )
        if (entry := self._entry(specimen_id)).result.alerts:
            record_call(self._store, self._first, entry.seen, "the ward's doctor")
        entry = self._entry(specimen_id)
        signing.sign(self._store, self._first, entry.seen, entry.conclusion)

    def _audit_cells(self) -> None:
        rng = random.Random(0)
        for _ in range(_AUDITED_CELLS):
            audit = audits.next_audit(self._store, self._second, whole_field=False, rng=rng)
            if audit and audit.number is not None and audit.field.file in self._truth:
                with self._store.read() as session:
                    cell = cells_of(session, audit.field)[audit.number]
                verdict = self._true_verdict(audit.field, cell.x, cell.y)
                audits.audit_cell(self._store, self._second, audit.id, verdict)

    def _audit_every_field(self) -> None:
        while audit := audits.next_audit(self._store, self._second, whole_field=True):
            if audit.field.file not in self._truth:  # a visitor's
                return
            places = [mark.place for mark in self._true_parasites(audit.field)]
            audits.audit_field(self._store, self._second, audit.id, places)

    def _read_again(self, specimen_id: int, outcome: SecondRead) -> None:
        reported = self._entry(specimen_id).conclusion.species
        self._read(self._second, reported if outcome is SecondRead.AGREES else _WRONG_SPECIES)
        if outcome is SecondRead.DIFFERS_TWICE:
            self._read(self._third, _WRONG_SPECIES)

    def _read(self, reader: User, species: str | None) -> None:
        store = self._store
        read = second_reads.next_read(store, reader)
        while read and read.shown.file not in self._truth:  # a visitor's, such as the tour's
            second_reads.decline_read(store, reader, read.draft_id)
            read = second_reads.next_read(store, reader)
        if read:
            for field in read.fields:
                second_reads.open_field(store, reader, read.draft_id, field.id)
                marks = self._true_parasites(field)
                second_reads.mark_field(store, reader, read.draft_id, field.id, marks)
            second_reads.submit_read(store, reader, read.draft_id, read.version, species)
