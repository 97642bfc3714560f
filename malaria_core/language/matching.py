"""Translating a finished English text, by finding the template that it was made from.

The translation of a template says what each placeholder holds. `{cells:,}`, with a format
specification, is a number. `{what!t}` is a text of ours, which is translated in its turn, and
`{what!o}` is one that may also be unknown, such as a system's error. A plain `{user}` is somebody's
own text, and is copied.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from string import Formatter

from malaria_core.language.catalogue import catalogue, translations
from malaria_core.language.formats import symbols
from malaria_core.language.readers import ENGLISH, reader

MADE_IN_ENGLISH = "Made in English"
"""The catalogue's comment on a template that finished texts are matched against."""
_NUMBER = re.compile(r"[-+]?\d+(,\d{3})*(\.\d+)?(e[-+]\d+)?%?")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?]) ")
_MOST_SENTENCES = 8
"""In one template, where "P. vivax" counts as two."""
_LONGEST_PART = 300
"""Of a `!t`. Parts have parts, so a long list would take seconds to take apart."""


def phrase(english: str) -> str:
    """Mark an English text, or f-string, for the catalogue. It is returned as it is."""
    return english


def translated(english: str) -> str:
    """A text that the core made or stored, in the reader's language. What is unknown stays."""
    language = reader().language
    return english if language == ENGLISH else _as_far_as_known(str(english), language)


def _as_far_as_known(text: str, language: str) -> str:
    """Texts are often joined, so the sentences are grouped to leave the fewest unknown."""
    sentences = _BETWEEN_SENTENCES.split(text)
    best: list[tuple[int, list[str]]] = [(0, [])]
    for end, sentence in enumerate(sentences, 1):
        ways = [
            (best[start][0], [*best[start][1], found])
            for start in reversed(range(max(0, end - _MOST_SENTENCES), end))
            if (found := _whole(" ".join(sentences[start:end]), language))
        ]
        ways.append((best[-1][0] + 1, [*best[-1][1], sentence]))
        best.append(min(ways, key=lambda way: way[0]))
    unknown, parts = best[-1]
    return (unknown and _whole(text, language)) or " ".join(parts)


@lru_cache(maxsize=20_000)
def _whole(text: str, language: str) -> str | None:
    """The translation of one text, or None. The core may have changed its first letter's case."""
    if not text:
        return text
    if found := _looked_up(text, language) or _number(text, language):
        return found
    if found := _looked_up(_capital(text), language):
        return _small(found)
    for template in _templates_from(text[0], language):
        if found := template.translate(text, language):
            return found
    found = _whole(_small(text), language) if _small(text) != text else None
    return found and _capital(found)


def _looked_up(text: str, language: str) -> str | None:
    found = translations(language).gettext(text)
    return None if found is text else found


def _number(text: str, language: str) -> str | None:
    return text.translate(symbols(language)) if _NUMBER.fullmatch(text) else None


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _small(text: str) -> str:
    return text[0].lower() + text[1:]


@dataclass(frozen=True)
class _Template:
    words: tuple[str, ...]
    """Before, between and after the placeholders."""
    names: tuple[str, ...]
    kinds: dict[str, str | None]
    """By name: "number", "t", "o", or None for a text that is copied."""
    forms: tuple[str, ...]
    """The catalogue's key: one English text, or its singular and plural."""

    @classmethod
    def of(cls, english: str, forms: tuple[str, ...], translation: str) -> "_Template":
        words, names = [""], []
        for literal, name, _, _ in Formatter().parse(english):
            words[-1] += literal
            if name:
                names.append(name)
                words.append("")
        places = Formatter().parse(translation)
        kinds = {name: "number" if spec else kind for _, name, spec, kind in places if name}
        return cls(tuple(words), tuple(names), kinds, forms)

    def translate(self, text: str, language: str) -> str | None:
        """None if the text was not made from this template."""
        if not (text.startswith(self.words[0]) and text.endswith(self.words[-1])):
            return None
        if not all(words in text for words in self.words):
            return None
        values = self._values(text.removeprefix(self.words[0]), 0, language)
        if values is None:
            return None
        if len(self.forms) == 1:
            wording = translations(language).gettext(self.forms[0])
        else:
            count = int(re.sub(r"\D", "", values["n"]))
            wording = translations(language).ngettext(self.forms[0], self.forms[1], count)
        parts = Formatter().parse(wording)
        return "".join(words + (values[name] if name else "") for words, name, _, _ in parts)

    def _values(self, rest: str, index: int, language: str) -> dict[str, str] | None:
        """The first way to read `rest` as the placeholders from `index` on."""
        if index == len(self.names):
            return None if rest else {}
        name, after = self.names[index], self.words[index + 1]
        ending = r"\Z" if index + 1 == len(self.names) else ""
        for found in re.finditer(f"(?={re.escape(after)}{ending})", rest):
            value = self._value(name, rest[: found.start()], language)
            if value is None:
                continue
            others = self._values(rest[found.start() + len(after) :], index + 1, language)
            if others is not None:
                return {name: value, **others}
        return None

    def _value(self, name: str, text: str, language: str) -> str | None:
        match self.kinds.get(name):
            case "number":
                return _number(text, language)
            case "t":
                return _whole(text, language) if 0 < len(text) <= _LONGEST_PART else None
            case "o":
                return _as_far_as_known(text, language)
        return text


@cache
def _templates(language: str) -> list[_Template]:
    """Those with the most words first, since they fit by chance least often."""
    found = []
    for entry in catalogue(language):
        forms = (entry.id,) if isinstance(entry.id, str) else tuple(entry.id)
        translation = entry.string if isinstance(entry.string, str) else (entry.string or [""])[-1]
        if translation and not entry.fuzzy and MADE_IN_ENGLISH in entry.auto_comments:
            found += [_Template.of(one, forms, translation) for one in forms if "{" in one]
    return sorted(found, key=lambda template: -len("".join(template.words)))


@cache
def _templates_from(letter: str, language: str) -> list[_Template]:
    return [template for template in _templates(language) if template.words[0][:1] in ("", letter)]
