"""The pictures that are timed: real ones from MALARIA_DATA if it has them, else simulated."""

import os
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from malaria_core.learning.datasets.labelled import marked_fields
from malaria_core.learning.datasets.thick import has_thick_films, thick_fields
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from malaria_core.system.paths import labelled_data

MOST_PICTURES = 24


@dataclass(frozen=True)
class Samples:
    """Pictures of one kind, each with its red cells' diameter in pixels, for the recipe."""

    name: str
    paths: list[Path]
    diameters: list[float]


def samples(scratch: Path) -> tuple[Samples, Samples]:
    """Microscope fields, and phone photos."""
    marked = [
        field
        for split in (("test", "train") if os.environ.get("MALARIA_DATA") else ())
        for field in marked_fields(labelled_data(), split)
    ]
    fields, photos = (
        [f for f in marked if f.source == source][:MOST_PICTURES] for source in ("iml", "nlm")
    )
    if not (fields and photos):
        phone = Scene(2988, 5312, 130, eyepiece=True)
        return (
            _simulated("simulated fields", Scene(), 12, scratch),
            _simulated("simulated phone photos", phone, 2, scratch),
        )
    first, second = (
        Samples(name, [field.path for field in group], [field.diameter for field in group])
        for name, group in (("iml fields", fields), ("phone photos", photos))
    )
    return first, second


def thick_photos(scratch: Path) -> Samples:
    """Phone photos of thick films, of 12 MP. The recipe cannot read them."""
    has_real = os.environ.get("MALARIA_DATA") and has_thick_films(labelled_data())
    paths = [
        field.path
        for split in (("test", "train") if has_real else ())
        for field in thick_fields(labelled_data(), split)
        if field.source == "lacuna" and _has_12_megapixels(field.path)
    ]
    if paths:
        return Samples("thick phone photos", paths, [])
    objects = {"leukocyte": 12, "ring": 20, "other": 100}
    scene = ThickScene(4000, 3000, 120, objects, eyepiece=True)
    paths = [scratch / f"thick {seed}.jpg" for seed in range(2)]
    for seed, path in enumerate(paths):
        path.write_bytes(simulate_thick(scene, seed).jpeg())
    return Samples("simulated thick phone photos", paths, [])


def _has_12_megapixels(path: Path) -> bool:
    with Image.open(path) as image:
        return image.width * image.height >= 12_000_000


def copies(pictures: list[bytes], total: int, folder: Path) -> Path:
    """Last bytes of its own keep each file from the short cut for exact copies."""
    folder.mkdir(parents=True)
    for number, picture in enumerate(islice(cycle(pictures), total)):
        (folder / f"{number}.jpg").write_bytes(picture + str(number).encode())
    return folder


def _simulated(name: str, scene: Scene, count: int, scratch: Path) -> Samples:
    paths = [scratch / f"{name} {seed}.jpg" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_bytes(simulate(scene, seed).jpeg())
    return Samples(name, paths, [scene.diameter] * count)
