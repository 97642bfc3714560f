"""The public sets as their publishers lay them out: downloading them, and reading their labels."""

import json
import re
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from malaria_core.errors import DataError
from malaria_core.files import pictures_below


@dataclass(frozen=True)
class Download:
    """One publisher's archive."""

    url: str
    folder: str
    """The folder that its archive holds."""
    source: str


DOWNLOADS = {
    "nih": Download(
        "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip", "cell_images", "cells"
    ),
    "bbbc041": Download(
        "https://data.broadinstitute.org/bbbc/BBBC041/malaria.zip", "malaria", "bbbc041"
    ),
}


def fetch(name: str, folder: Path, mirror: str | None = None) -> Path:
    """The set's folder appears only once it is whole. A set that is there is left as it is."""
    import pooch

    wanted = DOWNLOADS[name]
    url = f"{mirror.rstrip('/')}/{wanted.url.rpartition('/')[2]}" if mirror else wanted.url
    if (target := folder / wanted.folder).exists():
        return target
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder) as scratch:
            # The publishers give no checksums; the archive's own are checked as it is unpacked.
            unzip = pooch.Unzip(extract_dir="unpacked")
            pooch.retrieve(url, None, "set.zip", scratch, processor=unzip, progressbar=True)
            Path(scratch, "unpacked", wanted.folder).rename(target)
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{url} could not be fetched and unpacked: {error}") from error
    return target


def patient_of(file_name: str) -> str | None:
    """An NIH cell's name opens with its patient."""
    found = re.match(r"C\d+(?=.*thin)", file_name, re.IGNORECASE)
    return found[0] if found else None


def _split_of(key: str, splits: tuple[str, ...]) -> str:
    """The same on every machine, whatever else was downloaded."""
    return splits[zlib.crc32(key.encode()) % len(splits)]


def nih_table(folder: Path) -> pd.DataFrame:
    """As `cells.csv`. The publisher marks no label as disputed."""
    splits = ("train",) * 14 + ("val", "test") * 3
    rows = []
    for label in ("Parasitized", "Uninfected"):
        if (own := folder / DOWNLOADS["nih"].folder / label).is_dir():
            for path in pictures_below(own):
                patient = patient_of(path.name) or path.name
                rows.append((path, label.lower(), patient, _split_of(patient, splits), 0))
    return pd.DataFrame(rows, columns=["file", "label", "patient", "split", "disputed"])


def bbbc041_tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `fields.csv` and `objects.csv`. One training picture in seven is held out as `val`."""
    own = folder / DOWNLOADS["bbbc041"].folder
    fields = []
    objects = []
    for name, splits in (("training.json", ("train",) * 6 + ("val",)), ("test.json", ("test",))):
        for entry in json.loads((own / name).read_bytes()) if (own / name).is_file() else ():
            file = own / "images" / Path(entry["image"]["pathname"]).name
            fields.append((file, "bbbc041", _split_of(file.name, splits)))
            for mark in entry["objects"]:
                box = mark["bounding_box"]
                x0, y0, x1, y1 = (box[end][axis] for end in ("minimum", "maximum") for axis in "cr")
                label = mark["category"].replace("red blood cell", "uninfected")
                objects.append((file, label, (x0 + x1) / 2, (y0 + y1) / 2, x0, y0, x1, y1))
    return (
        pd.DataFrame(fields, columns=["file", "source", "split"]),
        pd.DataFrame(objects, columns=["file", "label", "x", "y", "x0", "y0", "x1", "y1"]),
    )
