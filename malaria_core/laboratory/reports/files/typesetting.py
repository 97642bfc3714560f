"""Text in many scripts, set as PDF by Typst with the fonts in paper/fonts and no others."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import regex
import typst
from fontTools.ttLib import TTFont

from malaria_core.language import reader

_PAPER = Path(__file__).parent / "paper"
_FONTS = _PAPER / "fonts"
_MAIN_FAMILY = "Noto Sans"

_LETTER_WITH_ITS_MARKS = regex.compile(r"\X")
_JOINERS = regex.compile("[\u200b\u200c\u200d]")
"""Invisible, but Persian, Hindi and Khmer need them to be spelled rightly."""
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{C}]")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LONGEST_WORD = 32
_UNBREAKABLE = regex.compile(
    rf"(?:(?![\s\p{{Line_Break=SA}}])\X){{{_LONGEST_WORD}}}(?=\S)"
)  # SA is the class of scripts such as Thai, whose lines Typst breaks by a dictionary


def typeset(template: str, **data: Any) -> bytes:
    """Fill a template from paper/. Pass each text through `printable`, and bytes as they are."""
    fonts = typst.Fonts(
        include_system_fonts=False, include_embedded_fonts=False, font_paths=[str(_FONTS)]
    )
    data["fonts"] = sorted(fonts.families(), key=lambda family: family != _MAIN_FAMILY)
    data["language"] = reader().language
    # Bytes go as lists of numbers, so that nothing of a patient's is written to a temporary file.
    inputs = {"data": json.dumps(data, default=list)}
    return typst.compile(str(_PAPER / template), font_paths=fonts, sys_inputs=inputs)


def printable(text: str) -> str:
    """The text, changed so that all of it can be seen and it cannot disturb the text around it.

    A letter that no font has is given by its number, so that two names never print alike.

    >>> printable("Nguyễn 王")
    'Nguyễn [U+738B]'
    """
    pieces = [_LETTER_WITH_ITS_MARKS.sub(_letter, piece) for piece in text.split("[U+")]
    shown = f"{_by_number('[')}U+".join(pieces)
    shown = _UNBREAKABLE.sub("\\g<0>\N{ZERO WIDTH SPACE}", shown)
    if _RIGHT_TO_LEFT.search(shown):
        return f"\N{FIRST STRONG ISOLATE}{shown}\N{POP DIRECTIONAL ISOLATE}"
    return shown


def _letter(match: regex.Match[str]) -> str:
    """A letter and its marks are shaped together, so one font must have them all."""
    visible = _JOINERS.sub("", match[0])
    in_one_font = any(alphabet.issuperset(map(ord, visible)) for alphabet in _alphabets())
    return match[0] if in_one_font and not _INVISIBLE.search(visible) else _by_number(visible)


def _by_number(characters: str) -> str:
    return "".join(f"[U+{ord(character):04X}]" for character in characters)


@cache
def _alphabets() -> list[frozenset[int]]:
    return [frozenset(TTFont(path).getBestCmap()) for path in _FONTS.glob("*-Regular.ttf")]
