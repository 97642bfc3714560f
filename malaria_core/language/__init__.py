"""The user's language: texts, numbers, dates and times. See also docs/languages.md.

Stored data, JSON, CSV, FHIR and the commands are English whoever is signed in. So there are two
kinds of code.

**Pages, views and the PDF speak the reader's language.**

    tr("Add fields")                                   a literal, never an f-string
    tr("{user} counted {cells:,}.", user=u, cells=n)   numbers get the language's commas
    trn("{n:,} field", "{n:,} fields", n)              singular and plural
    translated(entry.headline), translated(str(error)) English that the core made or stored
    number(x), number(x, ".1f"), number(x, ".0%"), date_and_time(t), day(t), month(t)
    local(t), entered(t)                               to and from a form, in the laboratory's zone

Call them while drawing: never at import, and never in a result that is cached for all users. For a
table at the top of a module, use `phrase` there and `translated` when drawing. A widget's options
stay English, with `format_func=translated`. Users' own text never goes through `translated`.

**The core speaks English, and only marks what a page will show.**

    raise RuleError(f"{user} is counting this film.")  the argument of our errors needs no mark
    TOO_DARK = phrase("The picture is too dark.")      any other text does: constants, warnings,
    phrase(f"{cells:,} cells are blurred.")            enum values, and words put into a message

`phrase` returns its argument. `translated` later finds the template that a finished text fits.

**Everywhere**, write whole sentences: choose between two of them, not between two words inside one.

**In the browser**, a script calls `tr("Cell {id}", { id })`, `trn(one, many, n)` with literals in
double quotes, and `number(x)`. HTML holds `{{Add fields}}`. `components.mount` sees to both; a page
outside Streamlit uses `browser_script` and `browser_html` inside `speaking(...)`.
"""

from malaria_core.language.browser import browser_html, browser_script
from malaria_core.language.formats import (
    date_and_time,
    day,
    entered,
    local,
    month,
    number,
    separators,
)
from malaria_core.language.matching import phrase, translated
from malaria_core.language.readers import (
    ENGLISH,
    LANGUAGES,
    Reader,
    find_reader_with,
    preferred_language,
    reader,
    speaking,
)
from malaria_core.language.texts import tr, trn

__all__ = [
    "ENGLISH",
    "LANGUAGES",
    "Reader",
    "browser_html",
    "browser_script",
    "date_and_time",
    "day",
    "entered",
    "find_reader_with",
    "local",
    "month",
    "number",
    "phrase",
    "preferred_language",
    "reader",
    "separators",
    "speaking",
    "tr",
    "translated",
    "trn",
]
