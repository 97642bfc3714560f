"""Stores that a person has edited, a crash has littered, or that name a patient everywhere."""

import numpy as np
from PIL import ExifTags, Image

from malaria_core.files import PictureFile
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.store.tables import Specimen
from tests.support import FIRST, call, encoded, findings, sign, specimen_with, waiting


def tamper(store, *statements):
    """As someone who can switch the triggers off."""
    with store.engine.begin() as connection:
        run = connection.exec_driver_sql
        if store.url:
            run("SET LOCAL session_replication_role = replica")
        else:
            for (name,) in run("SELECT name FROM sqlite_master WHERE type = 'trigger'").all():
                run(f"DROP TRIGGER {name}")
        for statement in statements:
            run(statement)


def respell(store, specimen_id, patient):
    """As an older store can hold it: registration would now take the spelling in use."""
    with store.write() as session:
        session.get(Specimen, specimen_id).patient = patient
    return specimen_id


def picture_of(store, specimen_id, number=1):
    with store.read() as session:
        return store.pictures.path(fields_of(session, specimen_id)[number - 1].digest)


def leave_leftovers(store, content=b"left over"):
    """One file of each kind that a crash of this version, or of an earlier one, can leave."""
    digest = "ab" * 32
    files = [
        store.home / name
        for name in (
            f"pictures/ab/{digest}",
            f"pictures/ab/{digest}.x1.unfinished",
            "pictures/ab/.unfinished-x1",
            f"cache/ab/{digest}-5-5.jpg",
            "cache/ab/.unfinished-x1",
            ".scratch-x1/malaria.sqlite",
        )
    ]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return files


def name_everywhere(store, film):
    """A specimen with "Zebedee" in every place where a name can be."""
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Zebedee"
    exif[ExifTags.Base.Orientation] = 3
    picture = encoded(np.rot90(film.pixels, 2), "JPEG", exif=exif, comment="Zebedee", quality=92)
    specimen_id = specimen_with(store, "Zebedee-1", "Zebedee's slide", uninfected=500)
    files = [PictureFile("Zebedee.jpg", picture), PictureFile("Zebedee.txt", b"")]
    list(add_fields(store, "first", specimen_id, files))
    verdicts = [decisions.Verdict.on(row, "ring") for row in waiting(store, specimen_id)]
    decisions.decide(store, FIRST, specimen_id, verdicts, singly=True, note="Zebedee has a fever")
    findings(store, specimen_id, species="vivax")
    call(store, specimen_id, "Zebedee's doctor")
    sign(store, specimen_id, comment="For Zebedee")
