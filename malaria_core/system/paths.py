"""Where the program's own files and the user's files are."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from malaria_core.errors import DataError, RuleError

_NAME = "malaria-smear-review"
_LABELLED = ("fields.csv", "cells.csv", "cell_images", "malaria/training.json")
_PACKAGE = Path(__file__).parents[1]
# A wheel carries app.py, pages/ and models/ inside the package; a checkout has them beside it.
APP_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
SHIPPED_MODEL = APP_ROOT / "models"
SHIPPED_THICK_MODEL = SHIPPED_MODEL / "thick"


def home() -> Path:
    """The folder of the database and the stored pictures."""
    chosen = os.environ.get("MALARIA_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path(_NAME, False)


def database_url() -> str | None:
    """A PostgreSQL database, in place of the SQLite file in `home`."""
    return os.environ.get("MALARIA_DATABASE_URL") or None


def cache_folder() -> Path:
    """The folder for files that can be made or fetched again."""
    return user_cache_path(_NAME, False)


def data_folder() -> Path:
    """Where labelled data are kept, whether or not any are there yet."""
    chosen = os.environ.get("MALARIA_DATA")
    return (Path(chosen).expanduser() if chosen else cache_folder() / "data").resolve()


def has_labelled_data() -> bool:
    """Whether the data folder holds any data set that the program knows."""
    return any((data_folder() / name).exists() for name in _LABELLED)


def labelled_data() -> Path:
    """The folder of labelled data for training and evaluation."""
    if not has_labelled_data():
        raise DataError(
            f"{data_folder()} holds no labelled data. Run `malaria data fetch`, or set "
            "MALARIA_DATA to their folder."
        )
    return data_folder()


def typed_folder(text: str) -> Path:
    """A folder that was named on a page. Windows puts quotes round a path that is copied."""
    folder = Path(text.strip().strip('"'))
    if not folder.is_absolute():
        raise RuleError("Give the full path of a folder on the computer that runs the dashboard.")
    return folder
