"""What a report found, as the codes and values of FHIR Observations."""

from typing import Any

from malaria_core.laboratory.reports.report import FilmCount, Report

Element = dict[str, Any]
"""A piece of FHIR's JSON."""

_LOINC = "http://loinc.org"
_SNOMED = "http://snomed.info/sct"
_UCUM = "http://unitsofmeasure.org"
_INTERPRETATION = "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation"
_DETECTED = "260373001"
_NOT_DETECTED = "260415000"
_PLASMODIUM = "34706006"
_SPECIES_CODES = {
    "falciparum": "30020004",
    "vivax": "74746009",
    "malariae": "56395006",
    "ovale": "18508006",
    "knowlesi": "49918008",
}


def concept(text: str, system: str | None = None, code: str | None = None) -> Element:
    """A CodeableConcept, which is only text where no code is known."""
    return {"text": text} | ({"coding": [{"system": system, "code": code}]} if code else {})


OBSERVATION_CODES = {
    "presence": concept("Plasmodium seen by microscopy", _LOINC, "51587-4"),
    "species": concept("Plasmodium species", _LOINC, "32206-5"),
    "stages": concept("Plasmodium stage", _LOINC, "41451-6"),
    "parasitaemia": concept("Infected red cells per 1,000", _LOINC, "48427-9"),
    "density": concept("Asexual parasites per µL"),
    "examined": concept("Cells examined"),
    "thick film": concept("Thick film"),
    "rapid test": concept("Rapid test"),
}
"""Every observation that a report can have. Servers hold identifiers made from these names."""


def observed(report: Report) -> dict[str, Element]:
    """The value of each observation that this report has, by its name in OBSERVATION_CODES."""
    films = list(report.films.values())
    values = {
        "presence": _presence(report),
        "species": _species(report),
        "stages": _stages(films),
        "parasitaemia": _parasitaemia(report.films.get("thin")),
        "density": _density(films),
        "examined": _examined(films),
        "thick film": _test_result(report.thick_film),
        "rapid test": _test_result(report.rapid_test),
    }
    return {name: value for name, value in values.items() if value}


def _detected(report: Report) -> bool:
    """Reports of schema 1 left a positive thick film out of `parasites_seen`."""
    return report.parasites_seen or report.thick_film == "positive"


def _presence(report: Report) -> Element:
    if _detected(report):
        answer = concept("Detected", _SNOMED, _DETECTED)
    else:
        answer = concept(report.headline, _SNOMED, _NOT_DETECTED)
    value: Element = {"valueCodeableConcept": answer}
    if report.alerts:
        value["interpretation"] = [concept("Critical abnormal", _INTERPRETATION, "AA")]
    elif _detected(report):
        value["interpretation"] = [concept("Abnormal", _INTERPRETATION, "A")]
    # "Not detected" must not travel without the density that it still allows.
    if notes := [*report.alerts, *report.details]:
        value["note"] = [{"text": note} for note in notes]
    return value


def _species(report: Report) -> Element | None:
    if not _detected(report):
        return None
    value: Element = {"valueCodeableConcept": _species_concept(report.species or "undetermined")}
    if report.mixed_species:
        value["component"] = [
            {
                "code": concept("Species in the mixture"),
                "valueCodeableConcept": _species_concept(name),
            }
            for name in report.mixed_species
        ]
    return value


def _species_concept(species: str) -> Element:
    if species in _SPECIES_CODES:
        return concept(f"Plasmodium {species}", _SNOMED, _SPECIES_CODES[species])
    return concept(f"Plasmodium, {species} species", _SNOMED, _PLASMODIUM)


def _stages(films: list[FilmCount]) -> Element | None:
    counts = [
        _component(film, stage, valueInteger=count)
        for film in films
        for stage, count in film.stages.items()
    ]
    if not counts:
        return None
    named = (
        name
        for film in films
        for stage in film.stages
        for name in (
            film.stages_named or ["ring or trophozoite"] if stage == "parasite" else [stage]
        )
    )
    stages = dict.fromkeys(named)
    return {"valueCodeableConcept": concept(", ".join(stages)), "component": counts}


def _parasitaemia(thin: FilmCount | None) -> Element | None:
    if not (thin and thin.share):
        return None
    return {"valueQuantity": _quantity(round(1000 * thin.share, 3), "/1000{RBCs}")}


def _density(films: list[FilmCount]) -> Element | None:
    """The value is the highest density, since either film can undercount. Each is a component."""
    densities = [
        _component(film, "parasites per µL", valueQuantity=_quantity(film.parasites_per_ul, "/uL"))
        for film in films
        if film.parasites_per_ul
    ]
    if not densities:
        return None
    highest = max((one["valueQuantity"] for one in densities), key=lambda one: one["value"])
    return {"valueQuantity": highest, "component": densities}


def _examined(films: list[FilmCount]) -> Element | None:
    counts = [
        _component(film, film.reference_name, valueInteger=film.reference_cells) for film in films
    ]
    return {"component": counts} if counts else None


def _test_result(result: str) -> Element | None:
    return None if result == "not done" else {"valueCodeableConcept": concept(result)}


def _component(film: FilmCount, what: str, **value: Any) -> Element:
    return {"code": concept(f"{film.title}: {what}"), **value}


def _quantity(value: float, unit: str) -> Element:
    return {"value": value, "unit": unit, "system": _UCUM, "code": unit}
