"""A signed report for other programs: CSV, JSON and a FHIR R4 bundle."""

import json
import uuid
from typing import Any

from malaria_core.films.thin.labels import STAGES
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.system.spreadsheet import csv_bytes

_LOINC, _SNOMED, _UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
_SPECIES_CODES = {
    "falciparum": "30020004",
    "vivax": "74746009",
    "malariae": "56395006",
    "ovale": "18508006",
}
_PLASMODIUM = "34706006"


def report_json(report: Report) -> bytes:
    return report.model_dump_json(indent=2).encode()


def report_csv(report: Report) -> bytes:
    row = report.model_dump(mode="json", exclude={"films", "calls"})
    row["red_cells"] = report.films["thin"].reference_cells
    row["interval_low"], row["interval_high"] = report.films["thin"].interval or (None, None)
    row |= {stage: report.films["thin"].stages.get(stage, 0) for stage in STAGES}
    row["calls"] = [f"{call.told}, by {call.by}, {call.at.isoformat()}" for call in report.calls]
    return csv_bytes(
        list(row),
        [[" | ".join(value) if isinstance(value, list) else value for value in row.values()]],
    )


def _concept(text: str, system: str = _LOINC, code: str | None = None) -> dict[str, Any]:
    return {"text": text} | ({"coding": [{"system": system, "code": code}]} if code else {})


def _quantity(value: float, unit: str) -> dict[str, Any]:
    return {"valueQuantity": {"value": value, "unit": unit, "system": _UCUM, "code": unit}}


def _observations(report: Report) -> list[dict[str, Any]]:
    seen = _concept(report.headline)
    if report.parasites_seen:
        species = str(report.species)
        seen = _concept(f"Plasmodium: {species}", _SNOMED, _SPECIES_CODES.get(species, _PLASMODIUM))
    found: list[dict[str, Any]] = [
        {
            "code": _concept("Plasmodium seen by microscopy", code="51587-4"),
            "valueCodeableConcept": seen,
        },
        {
            "code": _concept("Red cells examined"),
            "valueInteger": report.films["thin"].reference_cells,
        },
    ]
    if (
        report.films["thin"].parasitized
        and report.films["thin"].share
        and report.films["thin"].parasites_per_ul is not None
    ):
        per_thousand = _quantity(round(1000 * report.films["thin"].share, 3), "/1000{RBCs}")
        found.append(
            {"code": _concept("Infected red cells per 1,000", code="48427-9"), **per_thousand}
        )
        found.append(
            {
                "code": _concept("Asexual parasites per µL"),
                **_quantity(report.films["thin"].parasites_per_ul, "/uL"),
            }
        )
    found += [
        {
            "code": _concept("Plasmodium stage", code="41451-6"),
            "valueCodeableConcept": _concept(stage),
            "component": [{"code": _concept("Cells counted"), "valueInteger": count}],
        }
        for stage, count in report.films["thin"].stages.items()
    ]
    tests = {"Thick film": report.thick_film, "Rapid test": report.rapid_test}
    return found + [
        {"code": _concept(name), "valueCodeableConcept": _concept(value)}
        for name, value in tests.items()
        if value != "not done"
    ]


def report_fhir(report: Report) -> bytes:
    entries: list[dict[str, Any]] = []

    def add(kind: str, **resource: Any) -> dict[str, str]:
        name = uuid.uuid5(report.id, str(len(entries)))
        entries.append(
            {"fullUrl": name.urn, "resource": {"resourceType": kind, "id": str(name), **resource}}
        )
        return {"reference": name.urn}

    patient = add("Patient", identifier=[{"value": report.patient}])
    taken = report.taken_at.isoformat(timespec="seconds")
    specimen = add(
        "Specimen",
        accessionIdentifier={"value": report.accession},
        subject=patient,
        type=_concept("Thin blood film"),
        collection={"collectedDateTime": taken},
    )
    shared = {
        "status": "final" if report.version == 1 else "amended",
        "subject": patient,
        "effectiveDateTime": taken,
    }
    results = [
        add("Observation", **shared, specimen=specimen, **observation)
        for observation in _observations(report)
    ]
    remarks = {
        "SIMULATED PICTURES.": report.simulated,
        f"{report.headline}.": True,
        "Severe.": report.alerts,
        f"Amended: {report.amendment_reason}": report.amendment_reason,
    }
    conclusion = [
        *(text for text, applies in remarks.items() if applies),
        *report.details,
        *report.warnings,
        report.comment,
        RESEARCH_USE,
    ]
    issued = report.signed_at.isoformat(timespec="seconds")
    add(
        "DiagnosticReport",
        **shared,
        identifier=[{"value": f"{report.accession} version {report.version}"}],
        code=_concept("Thin blood film for malaria", code="51587-4"),
        issued=issued,
        resultsInterpreter=[{"display": report.signed_by}],
        specimen=[specimen],
        result=results,
        conclusion=" ".join(filter(None, conclusion)),
    )
    bundle = {
        "resourceType": "Bundle",
        "id": str(report.id),
        "type": "collection",
        "timestamp": issued,
        "entry": entries,
    }
    return json.dumps(bundle, indent=2, ensure_ascii=False).encode()
