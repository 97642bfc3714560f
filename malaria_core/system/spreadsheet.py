"""CSV and XLSX in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

ENCODING = "utf-8-sig"
"""Excel reads UTF-8 only when it has the byte-order mark."""
_NARROWEST = 19
"""In characters. A narrower column would show a date and time as ####."""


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


class Sheet(NamedTuple):
    """A table to be saved. A row may end before the header does."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def csv(self) -> bytes:
        """As `csv_bytes` writes it."""
        width = len(self.header)
        return csv_bytes(self.header, ([*row, *[None] * (width - len(row))] for row in self.rows))

    def xlsx(self) -> bytes:
        """A workbook in which numbers are numbers, whatever the reader's decimal sign."""
        from openpyxl import Workbook  # slow to import
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
        from openpyxl.utils import get_column_letter

        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.freeze_panes = "A2"
        for number, name in enumerate(self.header, 1):
            sheet.column_dimensions[get_column_letter(number)].width = max(
                _NARROWEST, len(name) + 2
            )

        def cell(value: object) -> object:
            if not (value and isinstance(value, str)):
                return None if value == "" else value
            text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
            text.data_type = "s"  # or one that begins with = would be a formula
            return text

        for row in (self.header, *self.rows):
            sheet.append([cell(value) for value in row])
        file = io.BytesIO()
        book.save(file)
        return file.getvalue()
