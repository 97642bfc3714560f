"""Simulated slides: those that a visitor can try, and what they share with the demo's own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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
        return _draw(self._scene(field), self._seed(field))

    def file(self, field: int, film: SimulatedFilm | None = None) -> PictureFile:
        """One field as a picture, from its `film` if that is drawn already."""
        return PictureFile(f"simulated-{self._seed(field)}.jpg", (film or self.film(field)).jpeg())

    def preview(self) -> SimulatedFilm:
        """A small piece, which is quick to draw."""
        objects = {**dict.fromkeys(self.parasites, 1), "leukocyte": 2 * self.thick}
        objects |= {"ring": 6, "other": 6} if self.thick else {}
        return _draw(replace(self._scene(0), width=540, height=190, objects=objects), self.stain)

    def _seed(self, field: int) -> int:
        return 100 * self.stain + field

    def _scene(self, field: int) -> Scene | ThickScene:
        if self.thick:
            objects = {**self.parasites, "leukocyte": 18, "other": round(60 * self.look_alikes)}
            return ThickScene(1100, 820, 42, objects, stain=self.stain)
        objects = {**self.parasites, "leukocyte": field % 2, "other": round(7 * self.look_alikes)}
        dirt = 0.03 * self.look_alikes
        return Scene(1400, 1050, 54, coverage=0.5, objects=objects, dirt=dirt, stain=self.stain)


def _draw(scene: Scene | ThickScene, seed: int) -> SimulatedFilm:
    return simulate_thick(scene, seed) if isinstance(scene, ThickScene) else simulate(scene, seed)
