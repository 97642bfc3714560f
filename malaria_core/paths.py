"""Where the program's own files and the user's files are."""

import os
from pathlib import Path

from platformdirs import user_data_path

from malaria_core.errors import DataError

_PACKAGE = Path(__file__).parent
# A wheel carries app.py, pages/ and models/ inside the package; a checkout has them beside it.
APP_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
SHIPPED_MODEL = APP_ROOT / "models"


def home() -> Path:
    """The folder of the database and the stored pictures."""
    chosen = os.environ.get("MALARIA_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("malaria-smear-review", False)


def labelled_data() -> Path:
    """The folder of labelled data for training and evaluation."""
    chosen = os.environ.get("MALARIA_DATA")
    if not chosen:
        raise DataError("Set MALARIA_DATA to the folder of labelled data (see data/README.md).")
    folder = Path(chosen).expanduser().resolve()
    if not (folder / "fields.csv").is_file():
        raise DataError(f"MALARIA_DATA is {folder}, which holds no fields.csv.")
    return folder
