"""Telling French from English, by the words of the catalogue."""

import re
from functools import cache

from malaria_core.language.catalogue import catalogue

_WORD = re.compile(r"(?<![\w-])[^\W\d_]{2,}(?![\w-])")


@cache
def _french_words():
    texts = [text for entry in catalogue("fr") if entry.id for text in forms(entry.string)]
    return set(re.findall(r"[^\W\d_]+", re.sub(r"\{.*?\}", " ", " ".join(texts)).lower()))


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def plain(text):
    """With ordinary spaces and apostrophes."""
    return " ".join(text.replace("’", "'").split())


def not_french(text, *names):
    """The words that no French text of the program has, and numbers with a decimal point."""
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", " ", text)
    words = {word for word in _WORD.findall(text) if not word.isupper()}
    strange = {word for word in words if word.lower() not in _french_words()}
    return sorted(strange | set(re.findall(r"(?<![\w.-])\d+\.\d+(?![\w.])|\d%", text)))
