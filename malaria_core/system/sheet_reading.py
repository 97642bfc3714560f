"""Reading a table as spreadsheets save it: XLSX, or text with any usual separator."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from malaria_core.errors import RuleError
from malaria_core.language import phrase

MOST_BYTES = 5_000_000
_MOST_UNPACKED_BYTES = 30_000_000
_MOST_ROWS = 20_000
_MOST_COLUMNS = 200
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NOT_A_TABLE = phrase(
    "The file cannot be read as a table. Save it as XLSX or as CSV, without a password."
)
_TOO_LARGE = phrase("The file is too large. Save a copy that holds only the table.")


class Row(NamedTuple):
    """A row that is not empty."""

    number: int
    """As the spreadsheet shows it."""
    values: list[Any]
    """Text without stray spaces, or from a workbook also numbers and times. Empty is ""."""


def read_table(data: bytes, is_header: Callable[[Row], bool]) -> list[Row]:
    """The rows from the header on; none if there is no header. Titles above it are left out."""
    if len(data) > MOST_BYTES:
        raise RuleError(_TOO_LARGE)
    if data.startswith(_OLD_EXCEL):
        raise RuleError(_NOT_A_TABLE)
    if data.startswith(b"PK"):
        sheets = {name: _from_header(rows, is_header) for name, rows in _sheets(data)}
        if len(found := [name for name, rows in sheets.items() if rows]) > 1:
            raise RuleError(
                f"Several sheets could be the table: {', '.join(found)}. Keep only one."
            )
        return sheets[found[0]] if found else []
    text = _decoded(data)
    readings = [_from_header(_split(text, separator), is_header) for separator in ",;\t|"]
    return max(readings, key=lambda rows: len(rows[0].values) if rows else 0)


def _from_header(rows: list[Row], is_header: Callable[[Row], bool]) -> list[Row]:
    """A title may hold a column's name too, so the header is the fullest row that could be it."""
    filled = [row for row in rows if any(value != "" for value in row.values)]
    headers = [place for place, row in enumerate(filled) if is_header(row)]
    if not headers:
        return []
    return filled[max(headers, key=lambda place: sum(map(bool, filled[place].values))) :]


def _decoded(data: bytes) -> str:
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise RuleError(_NOT_A_TABLE)
    return str(text)


def _split(text: str, separator: str) -> list[Row]:
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [Row(number, list(map(_trimmed, row))) for number, row in enumerate(lines, 1)]
    except csv.Error as error:
        raise RuleError(_NOT_A_TABLE) from error


def _trimmed(text: str) -> str:
    """Also without the ="007" or '007 that keeps a spreadsheet from taking text for a number."""
    return re.sub(r"""^="(.*)"$|^'(?=[\d=+@-])""", r"\1", " ".join(text.split()))


def _sheets(data: bytes) -> Iterator[tuple[str, list[Row]]]:
    for sheet, with_formulas in zip(_workbook(data, True), _workbook(data, False), strict=True):
        if sheet.sheet_state != "visible":
            continue
        # Formatting alone can stretch a sheet to its last row, so only real cells are visited.
        values = {
            place: _value(cell, with_formulas.cell(*place)) for place, cell in sheet._cells.items()
        }
        values = {place: value for place, value in values.items() if value != ""}
        for merged in sheet.merged_cells.ranges:
            if (first := (merged.min_row, merged.min_col)) in values:
                rows = range(merged.min_row, merged.max_row + 1)
                values |= {(row, merged.min_col): values[first] for row in rows}
        numbers = sorted({row for row, _ in values})
        width = max((column for _, column in values), default=0)
        if len(numbers) > _MOST_ROWS or width > _MOST_COLUMNS:
            raise RuleError(_TOO_LARGE)
        yield (
            sheet.title,
            [
                Row(row, [values.get((row, column), "") for column in range(1, width + 1)])
                for row in numbers
            ],
        )


def _workbook(data: bytes, results_only: bool) -> list[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise RuleError(_TOO_LARGE)
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts not read
            return load_workbook(io.BytesIO(data), data_only=results_only).worksheets
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise RuleError(_NOT_A_TABLE) from error


def _value(cell: Any, as_entered: Any) -> Any:
    if cell.value is None and as_entered.data_type == "f" and cell.data_type != "str":
        raise RuleError(
            f"Cell {cell.coordinate} holds a formula that was never worked out. Open the file in "
            "a spreadsheet, and save it again."
        )
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return f"{cell.value:0{len(cell.number_format)}}"
    if isinstance(cell.value, str):
        return _trimmed(cell.value)
    return "" if cell.value is None else cell.value
