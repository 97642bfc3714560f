"""Accession numbers, patient identifiers and user names, compared as people mean them."""

import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cc}--\s]", regex.VERSION1)
_DASH = regex.compile(r"\p{Dash}")


def identifier_key(text: str) -> str:
    """The same for spellings that differ only in case, encoding, dashes or what cannot be seen.

    Accents count: É-001 and E-001 are two identifiers. Stores hold these keys, so a change here
    needs a migration.
    """
    visible = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text))
    folded = unicodedata.normalize("NFKC", visible.casefold())
    return " ".join(_DASH.sub("-", folded).split())
