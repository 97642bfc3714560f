"""A signed report as a FHIR R4 transaction, which a server may be sent any number of times.

Every request is conditional on an identifier that no correction changes, so an amendment updates
what the earlier version made. A replaced version names only its own records: sent late, it
cannot overwrite the version that replaced it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from uuid import UUID, uuid5

from malaria_core.laboratory.reports.files.fhir_observations import (
    OBSERVATION_CODES,
    Element,
    concept,
    observed,
)
from malaria_core.laboratory.reports.files.standing import (
    Voiding,
    Withdrawal,
    marked_headline,
    written_time,
)
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.system.identifiers import identifier_key

_HL7 = "http://terminology.hl7.org/CodeSystem"
_OBSERVATION_CATEGORY = concept("Laboratory", f"{_HL7}/observation-category", "laboratory")
_REPORT_CATEGORY = concept("Laboratory", f"{_HL7}/v2-0074", "LAB")
_WITHDRAWN = "entered-in-error"


@dataclass(frozen=True)
class Lineage:
    """Where a version belongs, in terms that outlast amendments, backups and erasure."""

    laboratory: UUID
    specimen: UUID
    earlier: Sequence[Report] = ()
    """The versions before it, but for any that was erased."""
    latest: bool = True


def report_fhir(report: Report, lineage: Lineage, withdrawal: Withdrawal | None = None) -> bytes:
    """A Patient, a Specimen, Observations and a DiagnosticReport, as JSON."""
    bundle = _Transaction(report, lineage, withdrawal).bundle()
    return json.dumps(bundle, indent=2, ensure_ascii=False).encode()


class _Transaction:
    def __init__(self, report: Report, lineage: Lineage, withdrawal: Withdrawal | None) -> None:
        self.report = report
        self.lineage = lineage
        self.withdrawal = withdrawal
        self.entries: list[Element] = []
        self.taken = report.taken_at.isoformat(timespec="seconds")
        self.issued = report.signed_at.isoformat(timespec="seconds")

    def bundle(self) -> Element:
        subject = {"subject": self._add_patient()} if self.report.patient else {}  # or a culture
        specimen = self._add_specimen(subject)
        shared = {
            "status": self._status(),
            **subject,
            "effectiveDateTime": self.taken,
            "issued": self.issued,
            "performer": [{"display": self.report.laboratory or self.report.signed_by}],
        }
        values = observed(self.report)
        results = [
            self._add_observation(name, specimen=specimen, **shared, **value)
            for name, value in values.items()
        ]
        for name in self._dropped(values):
            self._add_observation(name, specimen=specimen, **shared | {"status": _WITHDRAWN})
        self._add_result(
            "DiagnosticReport",
            "report",
            **shared,
            category=[_REPORT_CATEGORY],
            code=OBSERVATION_CODES["presence"] | {"text": "Blood film for malaria"},
            resultsInterpreter=[{"display": self.report.signed_by}],
            specimen=[specimen],
            result=results,
            conclusion=_conclusion(self.report, self.withdrawal),
        )
        return {
            "resourceType": "Bundle",
            "type": "transaction",
            "timestamp": self.issued,
            "entry": self.entries,
        }

    def _status(self) -> str:
        if self.withdrawal:
            return _WITHDRAWN
        return "final" if self.report.version == 1 else "amended"

    def _dropped(self, kept: dict[str, Element]) -> list[str]:
        """The observations that an earlier version may have left standing on the server."""
        if not self.lineage.latest:
            return []
        earlier = self.lineage.earlier
        one_was_erased = len(earlier) < self.report.version - 1
        once_sent = {name for report in earlier for name in observed(report)}
        return [
            name
            for name in OBSERVATION_CODES
            if name not in kept and (one_was_erased or name in once_sent)
        ]

    def _add_patient(self) -> Element:
        patient = self.report.patient
        key = uuid5(self.lineage.laboratory, identifier_key(patient))
        as_typed = self._identifier("patient", patient) | {"use": "usual"}
        identifiers = [as_typed, self._identifier("record", key)]
        return self._add("Patient", key, update=False, identifier=identifiers)

    def _add_specimen(self, subject: Element) -> Element:
        key = self.lineage.specimen
        status = {"status": _WITHDRAWN} if isinstance(self.withdrawal, Voiding) else {}
        return self._add(
            "Specimen",
            key,
            update=self.lineage.latest,
            identifier=[self._identifier("record", key)],
            accessionIdentifier=self._identifier("accession", self.report.accession),
            type=concept("Blood film"),
            **subject,
            collection={"collectedDateTime": self.taken},
            **status,
        )

    def _add_observation(self, name: str, **elements: Any) -> Element:
        code = OBSERVATION_CODES[name]
        return self._add_result(
            "Observation", name, category=[_OBSERVATION_CATEGORY], code=code, **elements
        )

    def _add_result(self, kind: str, name: str, **elements: Any) -> Element:
        keys = [uuid5(self.report.id, name)]
        if self.lineage.latest:
            keys.insert(0, uuid5(self.lineage.specimen, name))
        identifiers = [self._identifier("record", key) for key in keys]
        return self._add(kind, keys[0], update=True, identifier=identifiers, **elements)

    def _identifier(self, namespace: str, value: str | UUID) -> Element:
        return {"system": uuid5(self.lineage.laboratory, namespace).urn, "value": str(value)}

    def _add(self, kind: str, key: UUID, *, update: bool, **elements: Any) -> Element:
        """Returns a reference. Searches hold only UUIDs, so typed text never reaches a URL."""
        token = "{system}|{value}".format_map(self._identifier("record", key))
        search = f"identifier={quote(token, safe=':')}"
        if update:
            request = {"method": "PUT", "url": f"{kind}?{search}"}
        else:
            request = {"method": "POST", "url": kind, "ifNoneExist": search}
        resource = {"resourceType": kind, **elements}
        self.entries.append({"fullUrl": key.urn, "resource": resource, "request": request})
        return {"reference": key.urn}


def _conclusion(report: Report, withdrawal: Withdrawal | None) -> str:
    lines = []
    if withdrawal:
        lines.append(withdrawal.notice)
    if report.simulated:
        lines.append("SIMULATED PICTURES.")
    lines += [marked_headline(report, withdrawal), *report.alerts]
    if report.amendment_reason:
        lines.append(f"Version {report.version}, amended: {report.amendment_reason}")
    lines += [*report.details, *report.warnings]
    lines += [
        f"Telephoned: {call.told}, by {call.by}, {written_time(call.at)}" for call in report.calls
    ]
    return "\n".join(filter(None, [*lines, report.comment, RESEARCH_USE]))
