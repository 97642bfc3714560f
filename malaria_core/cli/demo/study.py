"""The demo's study: two simulated patients, whose parasites clear at different speeds."""

from pathlib import Path

from malaria_core.laboratory.studies.importing import import_study
from malaria_core.laboratory.studies.plans import Source, make_plan
from malaria_core.store.database import Store
from malaria_core.system.spreadsheet import csv_bytes
from malaria_core.ui.views.demo.slides import Slide

_HOURS = (0, 12, 24)
_RINGS_IN_A_FIELD = {"Fast": (32, 6, 1), "Slow": (32, 16, 8)}
"""By arm, at each of those hours."""
_FIRST_STAIN = 80


def add_study(store: Store, user: str, folder: Path) -> None:
    """Write its slides and its manifest into the folder, and import that."""
    rows: list[tuple[str, str, str, int]] = []
    for arm, counts in _RINGS_IN_A_FIELD.items():
        for hours, rings in zip(_HOURS, counts, strict=True):
            name = f"simulated-{arm.lower()}-{hours:02}h"
            slide = Slide(_FIRST_STAIN + len(rows), {"ring": rings})
            (folder / name).mkdir(parents=True)
            for file in map(slide.file, range(slide.fields)):
                (folder / name / file.name).write_bytes(file.read())
            rows.append((name, f"SIM-{arm.upper()}", arm, hours))
    (folder / "manifest.csv").write_bytes(csv_bytes(("slide", "patient", "arm", "hours"), rows))
    import_study(store, user, make_plan(Source(folder)), "Simulated trial")
