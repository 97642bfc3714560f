"""A field's outlines with their verdicts, as COCO and as QuPath's GeoJSON.

Places are pixels of the upright picture. An outline's class is the person's verdict where there is
one, and else the model's label; `reviewed` says which.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import KINDS, film_kind
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of
from malaria_core.records import circle
from malaria_core.store.tables import FieldRow, Specimen, Study
from malaria_core.unfolding import whole_of

_CORNERS_OF_A_MARK = circle(12) / 2
_CLASSES = list(
    dict.fromkeys(
        (kind.name, name)
        for kind in KINDS.values()
        for name in (*kind.label_names, *kind.label_of_verdict)
    )
)
_CATEGORY_OF = {film_and_name: number for number, film_and_name in enumerate(_CLASSES, 1)}
_GREY = "#808080"


class Outline(NamedTuple):
    """A cell, or a place that a person picked out."""

    film: str
    x: int
    y: int
    corners: np.ndarray
    counted: bool
    model_label: str | None
    """None where the model found nothing. The corners are then those of a circle."""
    p_parasitized: float | None
    verdict: str | None
    duplicate: bool
    """Another picture shows it better."""

    @property
    def reviewed(self) -> bool:
        """Whether a person has said what it is."""
        return self.verdict not in (None, UNSURE)

    @property
    def name(self) -> str:
        """Its class."""
        return str(self.verdict if self.reviewed else self.model_label or "other")


class Outlined(NamedTuple):
    """A picture's file, with its outlines."""

    name: str
    width: int
    height: int
    simulated: bool
    outlines: Iterable[Outline]

    @classmethod
    def of(cls, session: Session, name: str, field: FieldRow) -> "Outlined":
        """A field as it is stored."""
        return cls(name, field.width, field.height, field.simulated, outlines_of(session, field))


def outlines_of(session: Session, field: FieldRow) -> Iterator[Outline]:
    """A cell that several fields show has its one verdict in each."""
    rows = cell_rows_of(session, field)
    verdicts = {row.number: row.best.verdict for row in rows}
    for number, cell in enumerate(cells_of(session, field)):
        said = cell.prediction
        p = round(said.p_parasitized, 6)
        yield Outline(
            field.film,
            cell.x,
            cell.y,
            cell.outline,
            cell.counted,
            said.label,
            p,
            verdicts.get(number),
            cell.duplicate,
        )
    for row in rows:
        if row.number is None and row.best.verdict:
            corners = np.rint(field.diameter * _CORNERS_OF_A_MARK + (row.x, row.y)).astype(int)
            corners = corners.clip(0, (field.width, field.height))
            yield Outline(
                field.film,
                row.x,
                row.y,
                corners,
                row.counted,
                None,
                None,
                row.best.verdict,
                row.best_id is not None,
            )


def _attributes(outline: Outline) -> dict[str, Any]:
    names = ("reviewed", "verdict", "model_label", "p_parasitized", "counted")
    return {name: getattr(outline, name) for name in names}


def geojson(outlines: Iterable[Outline]) -> bytes:
    """For one picture. QuPath shows the reviewed cells as annotations, the others as detections."""
    features = []
    for outline in outlines:
        kind = film_kind(outline.film)
        label = kind.label_of_verdict.get(outline.name, outline.name)
        colour = list(bytes.fromhex(kind.label_colours.get(label, _GREY)[1:]))
        ring = outline.corners.tolist()
        attributes = {name: one for name, one in _attributes(outline).items() if one is not None}
        properties = {
            "objectType": "annotation" if outline.reviewed else "detection",
            "classification": {"name": outline.name, "color": colour},
            "measurements": {n: float(v) for n, v in attributes.items() if not isinstance(v, str)},
            "metadata": {name: one for name, one in attributes.items() if isinstance(one, str)},
        }
        geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def write_coco(file: IO[bytes], pictures: Iterable[Outlined]) -> None:
    """One file for all the pictures. It is written a picture at a time."""
    categories = [
        {"id": number, "name": name, "supercategory": f"{film} film"}
        for (film, name), number in _CATEGORY_OF.items()
    ]
    file.write(
        f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)},\n'.encode()
    )
    file.write(b'"annotations": [')
    images = []
    written = 0
    for image_id, (name, width, height, simulated, outlines) in enumerate(pictures, 1):
        size = {"width": width, "height": height}
        images.append({"id": image_id, "file_name": name, **size, "simulated": simulated})
        annotations = [
            {"id": number, "image_id": image_id, **_annotation(outline)}
            for number, outline in enumerate(outlines, written + 1)
        ]
        if annotations:
            file.write(f"{',' if written else ''}\n{json.dumps(annotations)[1:-1]}".encode())
        written += len(annotations)
    file.write(f'],\n"images": {json.dumps(images)}}}\n'.encode())


def _annotation(outline: Outline) -> dict[str, Any]:
    corners = outline.corners.tolist()
    xs, ys = zip(*corners, strict=True)
    sides = zip(corners, [*corners[1:], corners[0]], strict=True)
    return {
        "category_id": _CATEGORY_OF[outline.film, outline.name],
        "segmentation": [outline.corners.ravel().tolist()],
        "bbox": [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)],
        "area": abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in sides)) / 2,
        "iscrowd": 0,
        "attributes": _attributes(outline),
    }


def _pictures_of(session: Session, study: Study) -> Iterator[Outlined]:
    """By their paths within the study's folder. A scan's tiles are put together again."""
    own = select(Specimen.slide, FieldRow).join(Specimen).order_by(Specimen.id, FieldRow.id)
    own = own.where(Specimen.study_id == study.id, ~Specimen.void, ~FieldRow.excluded)
    by_name = defaultdict(list)
    for slide, field in session.execute(own).all():
        name = whole_of(field.file) if field.tile else field.file
        if not name.startswith((f"{slide}/", f"{slide}.")):  # added by hand, so it may be a twin
            name = f"{slide}/{field.tile.get('scan', field.id)}-{name}"
        by_name[name].append(field)
    for name, fields in by_name.items():
        first = fields[0]
        if not first.tile:
            yield Outlined.of(session, name, first)
            continue
        size = first.tile["scan_width"], first.tile["scan_height"]
        yield Outlined(name, *size, first.simulated, _in_their_scan(session, fields))


def _in_their_scan(session: Session, tiles: Iterable[FieldRow]) -> Iterator[Outline]:
    """Tiles overlap, so only its best sighting stands for a cell."""
    for tile in tiles:
        left, top = tile.tile["left"], tile.tile["top"]
        for one in outlines_of(session, tile):
            if not one.duplicate:
                corners = one.corners + np.array([left, top])
                yield one._replace(x=one.x + left, y=one.y + top, corners=corners)


def study_coco(file: IO[bytes], session: Session, study: Study) -> None:
    """For the pictures as they lie in the study's folder."""
    write_coco(file, _pictures_of(session, study))


def study_geojson(file: IO[bytes], session: Session, study: Study) -> None:
    """A ZIP archive that is laid out like the study's folder, with a file for each picture."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for picture in _pictures_of(session, study):
            parts = PurePosixPath(picture.name.replace("\\", "/")).parts
            inside = "/".join(part for part in parts if part not in ("/", ".."))
            archive.writestr(f"{inside}.geojson", geojson(picture.outlines))
