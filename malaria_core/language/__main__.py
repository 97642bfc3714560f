"""`python -m malaria_core.language` brings the catalogues into step with the source."""

from babel.messages import Catalog, Message
from babel.messages.pofile import write_po

from malaria_core.language.catalogue import catalogue, catalogue_path
from malaria_core.language.extraction import all_texts
from malaria_core.language.matching import MADE_IN_ENGLISH
from malaria_core.language.readers import ENGLISH, LANGUAGES


def template() -> Catalog:
    """Every text that the source holds now, untranslated."""
    texts = Catalog()
    for forms, file, is_made_in_english in all_texts():
        texts.add(
            forms if len(forms) > 1 else forms[0],
            locations=[(file, 0)],
            auto_comments=[MADE_IN_ENGLISH] if is_made_in_english else [],
        )
    return texts


def is_translated(entry: Message) -> bool:
    """Not where Babel has only guessed, from a text that is like it."""
    return not entry.fuzzy and all(entry.string if entry.pluralizable else [entry.string])  # type: ignore[arg-type]


def main() -> None:
    """Add the new texts, drop the unused ones, and list what is left to translate."""
    for language in LANGUAGES.keys() - {ENGLISH}:
        entries, path = catalogue(language), catalogue_path(language)
        entries.update(template(), update_creation_date=False)
        with path.open("wb") as file:
            write_po(file, entries, width=0, ignore_obsolete=True, include_lineno=False)
        for entry in entries:
            if entry.id and not is_translated(entry):
                print(f"{path.name} lacks: {entry.id}")


if __name__ == "__main__":
    main()
