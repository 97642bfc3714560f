"""Simulated slides: those that a visitor can try, and what they share with the demo's own."""

from collections.abc import Mapping
from dataclasses import dataclass

from malaria_core.files import PictureFile
from malaria_core.learning.simulation.film import Scene, SimulatedFilm, simulate
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick

TOUR_PATIENT = "SIM-TOUR"


@dataclass(frozen=True)
class Slide:
    """Its fields differ in their cells, and share one stain."""

    stain: int
    """No two slides have the same."""
    parasites: Mapping[str, int]
    """In each field."""
    fields: int = 2
    thick: bool = False
    look_alikes: float = 1
    """How many platelets and specks there are, against the usual."""

    def film(self, field: int) -> SimulatedFilm:
        """One field, with the truth about it."""
        seed = self._seed(field)
        if self.thick:
            objects = {**self.parasites, "leukocyte": 18, "other": round(60 * self.look_alikes)}
            return simulate_thick(ThickScene(1100, 820, 42, objects, stain=self.stain), seed)
        objects = {**self.parasites, "leukocyte": field % 2, "other": round(7 * self.look_alikes)}
        dirt = 0.03 * self.look_alikes
        scene = Scene(1400, 1050, 54, coverage=0.5, objects=objects, dirt=dirt, stain=self.stain)
        return simulate(scene, seed)

    def file(self, field: int, film: SimulatedFilm | None = None) -> PictureFile:
        """One field as a picture, from its `film` if that is drawn already."""
        return PictureFile(f"simulated-{self._seed(field)}.jpg", (film or self.film(field)).jpeg())

    def _seed(self, field: int) -> int:
        return 100 * self.stain + field
