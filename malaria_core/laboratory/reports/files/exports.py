"""A signed report for other programs, as JSON and as one row of CSV.

Programs read these keys and columns: add to them, and never rename or remove one.
"""

import json
from typing import Any

from malaria_core.films.thin.labels import STAGES
from malaria_core.laboratory.reports.files.standing import Withdrawal, marked_headline, standing_of
from malaria_core.laboratory.reports.report import FilmCount, Report
from malaria_core.system.spreadsheet import csv_bytes

_KEYS_AS_COLUMNS = (
    "id", "version", "amendment_reason", "laboratory", "accession", "patient", "taken_at",
    "signed_by", "signed_at", "headline", "details", "parasites_seen", "severe", "fields",
    "red_cells", "parasitized", "gametocytes", "parasitaemia", "parasites_per_ul",
    "red_cells_per_ul", "red_cells_per_ul_assumed", "species", "thick_film", "rapid_test",
    "comment", "warnings", "models", "simulated",
)  # fmt: skip
_KEYS_AS_LATER_COLUMNS = ("standing", "withdrawal", "alerts", "mixed_species")


def report_json(report: Report, withdrawal: Withdrawal | None = None) -> bytes:
    """The whole report, with the thin film's count also among the top keys."""
    return json.dumps(_record(report, withdrawal), indent=2, ensure_ascii=False).encode()


def report_csv(report: Report, withdrawal: Withdrawal | None = None) -> bytes:
    """A header and one row. Every report has the same columns, and the thick film's come last."""
    record = _record(report, withdrawal)
    row = {key: record[key] for key in _KEYS_AS_COLUMNS}
    row |= _interval_columns(record["interval"])
    row |= {stage: record["stages"].get(stage, 0) for stage in STAGES}
    row["calls"] = [f"{call.told}, by {call.by}, {call.at.isoformat()}" for call in report.calls]
    row |= {key: record[key] for key in _KEYS_AS_LATER_COLUMNS}
    for kind in ("thick", "eyepiece"):
        columns = _thick_film_columns(report.films.get(kind))
        row |= {f"{kind}_{name}": value for name, value in columns.items()}
    cells = [" | ".join(value) if isinstance(value, list) else value for value in row.values()]
    return csv_bytes(list(row), [cells])


def _record(report: Report, withdrawal: Withdrawal | None) -> dict[str, Any]:
    return {
        "standing": standing_of(withdrawal),
        "withdrawal": withdrawal.notice if withdrawal else None,
        **report.model_dump(mode="json"),
        "headline": marked_headline(report, withdrawal),
        "severe": bool(report.alerts),
        **_thin_film_keys(report.films.get("thin")),
    }


def _thin_film_keys(thin: FilmCount | None) -> dict[str, Any]:
    """Without a thin film nothing was counted, and nothing is estimated."""
    return {
        "fields": thin.fields if thin else 0,
        "red_cells": thin.reference_cells if thin else 0,
        "parasitized": thin.parasitized if thin else 0,
        "gametocytes": thin.gametocytes if thin else 0,
        "stages": thin.stages if thin else {},
        "parasitaemia": thin and thin.share,
        "interval": thin and thin.interval,
        "parasites_per_ul": thin and thin.parasites_per_ul,
        "red_cells_per_ul": thin and thin.reference_per_ul,
        "red_cells_per_ul_assumed": thin and thin.reference_per_ul_assumed,
    }


def _interval_columns(interval: tuple[float, float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {"interval_low": low, "interval_high": high}


def _thick_film_columns(film: FilmCount | None) -> dict[str, Any]:
    """The interval is in parasites per µL. Without such a count, every column is empty."""
    per_ul = film.reference_per_ul if film else 0
    ends = film.interval if film else None
    return {
        "fields": film and film.fields,
        "white_cells": film and film.reference_cells,
        "parasites": film and film.parasitized,
        "gametocytes": film and film.gametocytes,
        "stages": film and film.stages_in_words,
        "per_ul": film and film.parasites_per_ul,
        **_interval_columns(ends and (round(ends[0] * per_ul), round(ends[1] * per_ul))),
        "still_allowed_per_ul": film and film.still_allowed_per_ul,
        "white_cells_per_ul": film and per_ul,
        "white_cells_per_ul_assumed": film and film.reference_per_ul_assumed,
    }
