"""Translating a finished English text, by finding the template that it was made from.

The translation of a template says what each placeholder holds. `{cells:,}`, with a format
specification, is a number. `{what!t}` is a text of ours, which is translated in its turn, and
`{what!o}` is one that may also be unknown, such as a system's error. A plain `{user}` is somebody's
own text, and is copied.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from string import Formatter

from malaria_core.language.catalogue import catalogue, translations
from malaria_core.language.formats import symbols
from malaria_core.language.readers import ENGLISH, reader

MADE_IN_ENGLISH = "Made in English"
"""The catalogue's comment on a template that finished texts are matched against."""
_NUMBER = re.compile(r"[-+]?\d+(,\d{3})*(\.\d+)?(e[-+]\d+)?%?")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+")


def phrase(english: str) -> str:
    """Mark an English text, or f-string, for the catalogue. It is returned as it is."""
    return english


def translated(english: str) -> str:
    """A text that the core made or stored, in the reader's language. What is unknown stays."""
    language = reader().language
    return english if language == ENGLISH else _as_far_as_known(str(english), language)


def _as_far_as_known(text: str, language: str) -> str:
    return _whole(text, language) or " ".join(
        _whole(sentence, language) or sentence for sentence in _BETWEEN_SENTENCES.split(text)
    )


@dataclass(frozen=True)
class _Template:
    words: tuple[str, ...]
    """Before, between and after the placeholders."""
    names: tuple[str, ...]
    kinds: dict[str, str | None]
    """By name: "number", "t", "o", or None for a text that is copied."""
    forms: tuple[str, ...]
    """The catalogue's key: one English text, or its singular and plural."""

    def translate(self, text: str, language: str) -> str | None:
        """None if the text was not made from this template."""
        if not (text.startswith(self.words[0]) and text.endswith(self.words[-1])):
            return None
        values = next(self._fillings(text[len(self.words[0]) :], 0, language), None)
        if values is None:
            return None
        if len(self.forms) == 1:
            wording = translations(language).gettext(self.forms[0])
        else:
            count = int(re.sub(r"\D", "", values.get("n", "1")))
            wording = translations(language).ngettext(self.forms[0], self.forms[1], count)
        parts = Formatter().parse(wording)
        return "".join(words + (values[name] if name else "") for words, name, _, _ in parts)

    def _fillings(self, rest: str, index: int, language: str) -> Iterator[dict[str, str]]:
        """Each way to read `rest` as the placeholders from `index` on."""
        if index == len(self.names):
            if not rest:
                yield {}
            return
        name, after = self.names[index], self.words[index + 1]
        for found in re.finditer(f"(?={re.escape(after)})", rest):
            for others in self._fillings(rest[found.start() + len(after) :], index + 1, language):
                value = self._value(name, rest[: found.start()], language)
                if value is not None:
                    yield {name: value, **others}
                break

    def _value(self, name: str, text: str, language: str) -> str | None:
        match self.kinds.get(name):
            case "number":
                return _number(text, language)
            case "t":
                return _whole(text, language)
            case "o":
                return _as_far_as_known(text, language)
        return text


def _number(text: str, language: str) -> str | None:
    return text.translate(symbols(language)) if _NUMBER.fullmatch(text) else None


def _template(english: str, forms: tuple[str, ...], translation: str) -> _Template:
    words, names = [""], []
    for literal, name, _, _ in Formatter().parse(english):
        words[-1] += literal
        if name:
            names.append(name)
            words.append("")
    places = Formatter().parse(translation)
    kinds = {name: "number" if spec else kind for _, name, spec, kind in places if name}
    return _Template(tuple(words), tuple(names), kinds, forms)


@cache
def _templates(language: str) -> list[_Template]:
    """Those with the most words first, since they fit by chance least often."""
    found = []
    for entry in catalogue(language):
        forms = (entry.id,) if isinstance(entry.id, str) else tuple(entry.id)
        translation = entry.string if isinstance(entry.string, str) else (entry.string or [""])[-1]
        if translation and not entry.fuzzy and MADE_IN_ENGLISH in entry.auto_comments:
            found += [_template(english, forms, translation) for english in forms]
    return sorted(found, key=lambda template: -len("".join(template.words)))


def _looked_up(text: str, language: str) -> str | None:
    found = translations(language).gettext(text)
    return None if found is text else found


@lru_cache(maxsize=20_000)
def _whole(text: str, language: str) -> str | None:
    """The translation of all of a text, or None. The core may have changed its first letter."""
    if not text:
        return text
    if found := _looked_up(text, language) or _number(text, language):
        return found
    if found := _looked_up(_capital(text), language):
        return _small(found)
    for gap in _BETWEEN_SENTENCES.finditer(text):
        first = _whole(text[: gap.start()], language)
        if first and (others := _whole(text[gap.end() :], language)):
            return first + gap.group() + others
    fitting = (template.translate(text, language) for template in _templates(language))
    if found := next(filter(None, fitting), None):
        return found
    found = _whole(_small(text), language) if _small(text) != text else None
    return found and _capital(found)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _small(text: str) -> str:
    return text[0].lower() + text[1:]
