"""Which of a manifest's columns is which, by its heading in English or French."""

import re
import unicodedata
from enum import StrEnum
from typing import Any

from malaria_core.system.identifiers import identifier_key


class Column(StrEnum):
    """What a column can give."""

    SLIDE = "slide"
    SAMPLE = "sample"
    """Names the slide, where no column says so more plainly."""
    PATIENT = "patient"
    ARM = "arm"
    HOURS = "hours"
    DAYS = "days"
    DATE = "date"
    TIME = "time"
    """A length of time, a date, or the time of day beside a date."""
    TIMEPOINT = "timepoint"
    """The same, but never the time of day."""
    RED_CELLS = "red cells"
    WHITE_CELLS = "white cells"


_ITS_NAME = r"(?: ?(?:id|name|code|no|nr|number|identifier))?"
_NAME_OF = r"(?:(?:id|code|no?|numero|nom|identifiant)(?: d[eu])?(?: la)? )?"
_TIME = r"(?:time ?points?|time|temps)"
_HOURS = r"(?:h|hrs?|hours?|heures)"
_DAYS = r"(?:d|days?|j|jours?)"
_SINCE = r"(?: (?:since|after|post|from|depuis|apres)\b.*)?"
_UNIT = r"(?: (?:count|per|par|x?10|million|thousand|mill|[mkgt]\b|[uμ]l|mm3).*)?"
_HEADINGS = {
    Column.SLIDE: rf"{_NAME_OF}(?:slides?|(?:sub|sous )?(?:folder|dossier)|lames?){_ITS_NAME}",
    Column.SAMPLE: rf"{_NAME_OF}(?:sample|specimen|echantillon){_ITS_NAME}",
    Column.PATIENT: rf"{_NAME_OF}(?:patient|subject|participant|sujet|pid){_ITS_NAME}",
    Column.ARM: r"(?:study |treatment )?(?:arm|group)|treatment|bras|groupe|traitement",
    Column.HOURS: rf"(?:{_TIME}(?: in| en)? )?{_HOURS}{_SINCE}",
    Column.DAYS: rf"(?:(?:{_TIME}|study)(?: in| en)? )?{_DAYS}{_SINCE}",
    Column.DATE: r"(?:(?:sample|collection) )?date(?: ?(?:and |et )?(?:time|heure))?(?: taken)?"
    r"|(?:time )?(?:taken|collected)(?: at)?|timestamp|date d[eu] prelevement",
    Column.TIME: r"(?:(?:sample|collection) )?time|time of day|temps|heure",
    Column.TIMEPOINT: r"time ?points?",
    Column.RED_CELLS: rf"(?:red(?: blood)? cells?|rbcs?|hematies|globules rouges|gr){_UNIT}",
    Column.WHITE_CELLS: r"(?:white(?: blood)? cells?|wbcs?|leu[ck]ocytes|globules blancs|gb)"
    + _UNIT,
}


def plain_heading(heading: Any) -> str:
    """Lower-case words without accents: "Time (h)", "time_h" and "timeH" are all "time h"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", str(heading))
    letters = unicodedata.normalize("NFKD", identifier_key(spaced))
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+", unaccented))


def column_headed(heading: Any) -> Column | None:
    """None for one that is not read."""
    plain = plain_heading(heading)
    return next((column for column, words in _HEADINGS.items() if re.fullmatch(words, plain)), None)
