"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

ENCODING = "utf-8-sig"
"""Excel reads UTF-8 only when it has the byte-order mark."""


def as_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file that a spreadsheet opens with its accents, and whose text it never runs."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows(map(as_text, row) for row in rows)
    return file.getvalue().encode(ENCODING)
