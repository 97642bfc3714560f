"""Texts in scripts and HTML. Each is sent with the translations that it needs."""

import json
import re
from html import escape

from malaria_core.language.catalogue import translations
from malaria_core.language.readers import reader

_LITERAL = r'("(?:[^"\\\n]|\\.)*")'
_IN_SCRIPT = re.compile(rf"\btr\(\s*{_LITERAL}|\btrn\(\s*{_LITERAL},\s*{_LITERAL}")
IN_HTML = re.compile(r"\{\{(.+?)\}\}")
_FUNCTIONS = """
const number = (value, decimals = 0) =>
  value.toLocaleString(LANGUAGE, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const tr = (template, values = {}) => (TEXTS[template] ?? template).replace(/\\{(\\w+)(:,)?\\}/g,
  (_, name, grouped) => (grouped ? number(values[name]) : values[name]));
const trn = (one, many, n, values = {}) =>
  tr(new Intl.PluralRules(LANGUAGE).select(n) === "one" ? one : many, { n, ...values });
"""  # noqa: E501


def texts_in_script(script: str) -> list[tuple[str, ...]]:
    """Each text alone, or as its singular and plural."""
    return [tuple(map(json.loads, filter(None, found))) for found in _IN_SCRIPT.findall(script)]


def browser_script(script: str) -> str:
    """The script, after `tr`, `trn` and `number` for the reader's language."""
    language = reader().language
    known = translations(language)
    texts: dict[str, str] = {}
    for one, *many in texts_in_script(script):
        if many:
            texts |= {
                one: known.ngettext(one, many[0], 1),
                many[0]: known.ngettext(one, many[0], 2),
            }
        else:
            texts[one] = known.gettext(one)
    return f'const LANGUAGE = "{language}", TEXTS = {json.dumps(texts)};{_FUNCTIONS}{script}'


def browser_html(html: str) -> str:
    """With each `{{text}}` in the reader's language. Call it before users' text is put in."""
    known = translations(reader().language)
    return IN_HTML.sub(lambda found: escape(known.gettext(found[1])), html)
