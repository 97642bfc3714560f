"""A study's folder, in which each subfolder is a slide."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile, gather_paths, separate_subfolders
from malaria_core.laboratory.events import storable
from malaria_core.language import phrase
from malaria_core.records import Rejection
from malaria_core.system.identifiers import identifier_key

MOST_SLIDES = 10_000
_MOST_FILES = 250_000
MANIFEST_NAMES = ("manifest", "manifeste")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


class StudyFolder(NamedTuple):
    """What was found in one."""

    path: Path
    slides: dict[str, list[PictureFile]]
    """By name, in the order in which a person would count them."""
    skipped: list[Rejection]


def in_counting_order(name: str) -> list[str | int]:
    """A key by which slide 2 comes before slide 10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def read_folder(path: Path, *, merge_subfolders: bool = False) -> StudyFolder:
    """A ZIP archive counts as a subfolder. No picture is decoded yet."""
    if not path.is_dir():
        raise RuleError(f"There is no folder {path}.")
    if next(islice(path.rglob("*"), _MOST_FILES, None), None):
        raise RuleError(f"The folder holds more than {_MOST_FILES:,} files. Is it the study's own?")
    found = gather_paths([path])
    manifests = _manifests_in(path)
    skipped = [one for one in found.skipped if Path(one.file) not in manifests]
    by_subfolder = defaultdict(list)
    for file in found.pictures:
        if file.within[1:]:
            by_subfolder[file.within[1]].append(file)
        else:
            skipped.append(Rejection(file.name, phrase("It lies in no slide's subfolder.")))
    if not by_subfolder:
        raise RuleError(
            f"No subfolder of {path} holds pictures. Give each slide its own subfolder."
        )
    if len(by_subfolder) > MOST_SLIDES:
        raise RuleError(f"A study can have at most {MOST_SLIDES:,} slides.")
    slides: dict[str, list[PictureFile]] = {}
    keys = set()
    for subfolder in sorted(by_subfolder, key=in_counting_order):
        name = storable(subfolder if (path / subfolder).is_dir() else Path(subfolder).stem)
        if identifier_key(name) in keys:
            raise RuleError(f"Two subfolders have the name {name}, or nearly so. Rename one.")
        keys.add(identifier_key(name))
        slides[name] = by_subfolder[subfolder]
        if not merge_subfolders and (inner := separate_subfolders(slides[name])):
            raise RuleError(
                f"The pictures of {name} lie in several subfolders, such as {inner[0]} and "
                f"{inner[1]}, which may be different slides. Move each slide directly into the "
                "study's folder, or ask for subfolders to be merged (--merge-subfolders)."
            )
    return StudyFolder(path, slides, skipped)


def manifest_in(folder: Path) -> Path | None:
    """The table that is called "manifest", if there is one."""
    found = _manifests_in(folder)
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise RuleError(f"The folder holds several manifests: {names}. Keep one, or choose one.")
    return found[0] if found else None


def _manifests_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _TABLE_SUFFIXES and path.stem.lower() in MANIFEST_NAMES
    )
