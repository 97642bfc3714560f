"""What can be measured of a thin film's confirmed parasites, and which species each sign suggests.

A person names the species. In the public data each species comes from its own laboratory, so a
model would learn the laboratory.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from sqlalchemy.orm import Session

from malaria_core.films.thin.labels import STAGES
from malaria_core.laboratory.specimens.fields import cells_as_analysed
from malaria_core.language import phrase
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow, FieldRow

FEWEST_PARASITES = 5
_ENLARGED = 1.12
"""Times the width of a healthy cell. It lies between the medians of the two species on `val`."""
_MOSTLY_RINGS = 0.9
_TOO_FEW = phrase(f"Under {FEWEST_PARASITES} parasites suggest nothing.")


class Sign(NamedTuple):
    """One measurement, in words."""

    name: str
    measured: str
    suggests: str


def host_sizes(cells: Sequence[Cell], infected: Sequence[int]) -> list[float]:
    """The widths of one field's cells of these numbers, over that of its typical healthy cell."""

    def width(cell: Cell) -> float:
        return float(np.sqrt(cv2.contourArea(cell.outline.astype(np.float32))))

    healthy = [
        width(cell) for cell in cells if cell.prediction.label == "uninfected" and not cell.edge
    ]
    typical = median(healthy) if healthy else 0
    return [
        width(cells[number]) / typical for number in infected if typical and not cells[number].edge
    ]


def species_signs(session: Session, decided: Sequence[CellRow]) -> list[Sign]:
    """From the parasites among a thin film's decided cells. Without any, there is no sign."""
    parasites = [row for row in decided if row.verdict in STAGES]
    if not parasites:
        return []
    outlined: dict[FieldRow, list[int]] = defaultdict(list)
    for row in parasites:
        if row.number is not None:
            outlined[row.field].append(row.number)
    sizes = [
        size
        for field, numbers in outlined.items()
        for size in host_sizes(cells_as_analysed(session, field), numbers)
    ]
    counts = Counter(str(row.verdict) for row in parasites)
    return [_host_size(sizes), _share_of_rings(counts), _stages_present(counts)]


def _host_size(sizes: Sequence[float]) -> Sign:
    name = phrase("Size of the infected cells")
    if not sizes:
        return Sign(name, phrase("not measured"), phrase("No infected cell has a whole outline."))
    typical = median(sizes)
    if len(sizes) < FEWEST_PARASITES:
        suggests = _TOO_FEW
    elif typical >= _ENLARGED:
        suggests = phrase("Enlarged cells suggest P. vivax or P. ovale.")
    else:
        suggests = phrase(
            "Cells of normal size suggest P. falciparum, P. malariae or P. knowlesi. "
            "Young rings of any species leave the cell's size unchanged."
        )
    return Sign(
        name,
        phrase(f"{typical:.2f} times the width of healthy ones (median of {len(sizes)})"),
        suggests,
    )


def _share_of_rings(counts: Counter[str]) -> Sign:
    asexual = counts.total() - counts["gametocyte"]
    if asexual < FEWEST_PARASITES:
        suggests = _TOO_FEW
    elif counts["ring"] >= _MOSTLY_RINGS * asexual:
        suggests = phrase(
            "Almost only rings suggest P. falciparum, whose older forms leave the circulation."
        )
    else:
        suggests = phrase("Older forms are usual in every species but P. falciparum.")
    return Sign(
        phrase("Rings"), phrase(f"{counts['ring']} of {asexual} asexual parasites"), suggests
    )


def _stages_present(counts: Counter[str]) -> Sign:
    remarks = []
    if counts["schizont"]:
        remarks.append(phrase("Schizonts are rare in P. falciparum, and raise an alert there."))
    if counts["gametocyte"]:
        remarks.append(
            phrase("A gametocyte is a crescent in P. falciparum, and round in the others.")
        )
    present = ", ".join(f"{stage} {counts[stage]}" for stage in STAGES if counts[stage])
    return Sign(
        phrase("Stages"),
        present,
        " ".join(remarks) or phrase("There are no schizonts or gametocytes."),
    )
