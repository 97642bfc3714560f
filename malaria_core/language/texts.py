"""Texts that a page words itself."""

from numbers import Real
from string import Formatter
from typing import Any

from malaria_core.language.catalogue import translations
from malaria_core.language.formats import number
from malaria_core.language.readers import reader


class _Filler(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Real):
            return number(value, format_spec)  # type: ignore[arg-type]
        return format(value, format_spec)


def tr(template: str, /, **values: object) -> str:
    """The template in the reader's language, filled in. Text among the values stays as it is."""
    return _Filler().format(translations(reader().language).gettext(template), **values)


def trn(one: str, many: str, n: int, /, **values: object) -> str:
    """The same, in the singular or plural that suits `{n}`."""
    return _Filler().format(translations(reader().language).ngettext(one, many, n), n=n, **values)
