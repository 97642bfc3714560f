"""A language's PO file. It is compiled in memory on first use, so nobody has to compile it."""

from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from malaria_core.language.readers import ENGLISH

if TYPE_CHECKING:
    from babel.messages import Catalog


def catalogue_path(language: str) -> Path:
    """Where its PO file is."""
    return Path(__file__).with_name(f"{language}.po")


@cache
def catalogue(language: str) -> "Catalog":
    """Its entries."""
    from babel.messages.pofile import read_po

    with catalogue_path(language).open("rb") as file:
        return read_po(file, abort_invalid=True)


@cache
def translations(language: str) -> NullTranslations:
    """Its entries for gettext, without those that are empty or only guessed."""
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo

    compiled = BytesIO()
    write_mo(compiled, catalogue(language))
    return GNUTranslations(BytesIO(compiled.getvalue()))
