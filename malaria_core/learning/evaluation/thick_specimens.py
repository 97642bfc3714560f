"""Whole simulated thick films, from their photographs to a faultless reader's result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from malaria_core.files import PictureFile
from malaria_core.films.recognising import Models
from malaria_core.films.thick.kind import THICK_RULE
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.ranking import PAGE_SIZE, cells_to_show
from malaria_core.learning.evaluation.scoring import Figure, share
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from malaria_core.pipeline import analyse
from malaria_core.records import Cell, Field
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

FIELDS = 100
LIGHT_PER_UL = 100
_LIGHT_SPECIMENS = 20
_DENSITIES = np.geomspace(500, 50_000, 20).round().tolist()
_NUCLEUS_PX = 34
_PARASITE_REACH = 0.35 * _NUCLEUS_PX
_LOOKALIKES = 45
_STAGES = {"ring": 0.9, "trophozoite": 0.1}
_CLOSE_ENOUGH = 0.25


@dataclass(frozen=True)
class _Read:
    """A field, and for each of its cells whether it is a parasite."""

    cells: tuple[Cell, ...]
    is_parasite: list[bool]


def specimen_figures(models: Models) -> dict[str, Figure]:
    """Each specimen has its own stain and dust. None of their seeds was trained on."""
    found = sum(
        is_found_early(list(_read(LIGHT_PER_UL, seed, models)))
        for seed in track(range(_LIGHT_SPECIMENS), "Simulating light infections")
    )
    errors = [
        reviewed_density(list(_read(per_ul, seed, models))) / per_ul - 1
        for seed, per_ul in enumerate(track(_DENSITIES, "Simulating densities"), _LIGHT_SPECIMENS)
    ]
    close = sum(abs(error) <= _CLOSE_ENOUGH for error in errors)
    return {
        f"Simulated, {LIGHT_PER_UL} per µL: found in two pages": share(found, _LIGHT_SPECIMENS),
        "Simulated, 500 to 50,000 per µL: within 25%": share(close, len(errors)),
    }


def _read(per_ul: float, specimen: int, models: Models) -> Iterator[_Read]:
    white_cells = THICK_RULE.target / FIELDS
    parasites = white_cells * per_ul / THICK_RULE.assumed_per_ul
    truths = {}

    def photographed(number: int) -> PictureFile:
        seed = 5_000_000 + 1000 * specimen + number
        rng = np.random.default_rng([seed, 2])
        means = {stage: part * parasites for stage, part in _STAGES.items()}
        means |= {"leukocyte": white_cells, "other": _LOOKALIKES}
        objects = {label: int(rng.poisson(mean)) for label, mean in means.items()}
        scene = ThickScene(720, 540, _NUCLEUS_PX, objects, stain=5_000_000 + specimen, dust=2)
        film = simulate_thick(scene, seed)
        truths[str(number)] = [complex(one.x, one.y) for one in film.objects if one.parasites]
        return PictureFile(str(number), film.jpeg())

    # A count never needs more than half as many fields again as hold enough parasites.
    wanted = max(THICK_RULE.fewest / white_cells, THICK_RULE.enough_parasites / parasites)
    files = in_parallel(photographed, range(min(FIELDS, round(1.5 * wanted))))
    for field in as_one_specimen(analyse(files, models)):
        if isinstance(field, Field) and field.film == "thick":
            yield _Read(field.cells, _judged(field.cells, truths[field.file]))


def _judged(cells: tuple[Cell, ...], parasites: list[complex]) -> list[bool]:
    """Each parasite is confirmed in the nearest flagged object alone."""
    confirmed = [False] * len(cells)
    flagged = [number for number, cell in enumerate(cells) if cell.prediction.review]
    places = np.array([complex(cells[number].x, cells[number].y) for number in flagged])
    for parasite in parasites if flagged else ():
        distances = abs(places - parasite)
        confirmed[flagged[distances.argmin()]] |= bool(distances.min() < _PARASITE_REACH)
    return confirmed


def _by_rank(fields: list[_Read]) -> list[tuple[Cell, bool]]:
    pairs = (pair for field in fields for pair in zip(field.cells, field.is_parasite, strict=True))
    flagged = [(cell, truth) for cell, truth in pairs if cell.rank and not cell.duplicate]
    return sorted(flagged, key=lambda pair: pair[0].rank or 0)


def is_found_early(fields: list[_Read]) -> bool:
    """Whether the first two pages of the review hold a parasite."""
    return any(truth for _, truth in _by_rank(fields)[: 2 * PAGE_SIZE])


def reviewed_density(fields: list[_Read]) -> float:
    """As the dashboard counts: whole fields until the rule has enough, reviewed by rank."""
    parasites = white_cells = 0
    needed = []
    for field in fields:
        needed.append(field)
        for cell, truth in zip(field.cells, field.is_parasite, strict=True):
            parasites += cell.counted and cell.prediction.called and truth
            white_cells += cell.counted and cell.prediction.label == "leukocyte"
        if THICK_RULE.is_enough(parasites, white_cells):
            break
    others = [(cell, truth) for cell, truth in _by_rank(needed) if not cell.prediction.called]
    shown = others[: cells_to_show(THICK_RULE, white_cells, [truth for _, truth in others])]
    parasites += sum(cell.counted and truth for cell, truth in shown)
    return THICK_RULE.assumed_per_ul * parasites / max(white_cells, 1)
