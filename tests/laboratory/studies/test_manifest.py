"""A manifest gives the same study however a spreadsheet saved it, or names its faults by row."""

import io
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook

from malaria_core.errors import RuleError
from malaria_core.laboratory.studies.manifest import Described, StudyError, read_manifest

SLIDES = ("007", "é 2")
FIRST_TAKEN, SECOND_TAKEN = (datetime(2026, 3, day, 8, 30, tzinfo=UTC) for day in (4, 25))
EXPECTED = [
    Described("007", "Zoé", "A", 0, FIRST_TAKEN, 4_500_000, 8_200),
    Described("é 2", "Zoé", "A", 36, SECOND_TAKEN, None, 12_000),
]
PLAIN = """slide,patient,arm,hours,taken,red_cells_per_ul,white_cells_per_ul
007,Zoé,A,0,2026-03-04 08:30,4500000,8200
é 2,Zoé,A,36,2026-03-25T08:30Z,,12000
"""
FRENCH = """Essai de mars;;;
Lame

N° de lame;Patient;Bras;Jour;Date;Heure;Hématies (T/L);Leucocytes (G/L);Remarque
7;Zoé ;A;J0;04/03/2026;8h30;4,5;8,2;"pâle; à revoir"
;;;;;;;;
É 2;ZOÉ;a;1,5;25/03/2026;08:30;ND;12,0;
"""
AMERICAN = """sep=,
Slide ID,Subject,Treatment group,Timepoint,Collection date,RBC,WBC count
="007",Zoé,A,0 h,3/4/26 8:30 AM,"4,500,000","8,200"
é 2/,Zoé,A,36:00,3/25/26 8:30 AM,N/A,1.2E+04
"""


def read(data, slides=SLIDES, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(read_manifest(data, slides, **{"zone": UTC} | options).slides.values())


def faults(text, slides=SLIDES):
    with pytest.raises(StudyError) as raised:
        read(text, slides)
    return [str(fault) for fault in raised.value.faults]


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [PLAIN, PLAIN.replace(",", "\t").replace("\n", "\r"), FRENCH.replace("\n", "\r\n"), AMERICAN],
    ids=["plain", "tabs", "french", "american"],
)
def test_text_as_spreadsheets_save_it(text, encoding):
    assert read(text.encode(encoding)) == EXPECTED


def test_a_workbook_with_a_cover_a_title_and_merged_cells():
    book = Workbook()
    book.active.append(["About this trial"])
    sheet = book.create_sheet("Data")
    sheet.append(["Trial of March"])
    sheet.append([None, "Slide", "Patient", "Arm", "Time (h)", "Date", "Time", "RBC", "WBC"])
    sheet.append([None, 7, "Zoé", "A", 0, datetime(2026, 3, 4), time(8, 30), 4.5, 8.2])
    sheet.append([None, "é 2", None, None, 36.0, datetime(2026, 3, 25), time(8, 30), "#N/A", 12])
    sheet.merge_cells("C3:C4")
    sheet.merge_cells("D3:D4")
    assert read(saved(book)) == EXPECTED
    sheet["E4"] = "=E3+36"
    with pytest.raises(RuleError, match="E4 holds a formula"):
        read(saved(book))


def test_every_fault_is_named_by_the_spreadsheets_row():
    text = """A title

slide,patient,arm,hours,date,rbc,wbc
a,P1,A,0,2026-01-05,45,200
a,P1,B,soon,2999-01-01,,
c,P2,A,0,01/02/2026,,
,P3,A,0,,,
d,P3,A,0,,4,5,8
"""
    expected = [
        "Row 4: 45 is no red-cell count",
        "Row 4: 200 could mean 200 or 200000",
        "Row 5: soon is no time",
        "Row 5: The time taken is in the future",
        "Row 5: Slide a is also in row 4",
        "Row 5: Patient P1 is in another arm in row 4",
        "Row 6: No subfolder with pictures is called c",
        "Row 6: In 01/02/2026, either the day or the month",
        "Row 7: It names no slide",
        "Row 8: It has more values than headings",
        "The subfolder b has no row",
    ]
    found = faults(text, "abd")
    assert [fault[: len(start)] for fault, start in zip(found, expected, strict=True)] == expected


def test_what_is_ambiguous_is_asked_about_and_not_guessed():
    assert "hours or days" in faults("slide,time\na,0\nb,3", "ab")[0]
    assert [one.hours for one in read("slide,time\na,0\nb,72", "ab")] == [0, 72]
    assert [one.hours for one in read("slide,time\na,D0\nb,day 3", "ab")] == [0, 72]
    assert "is no date" in faults("slide,date\na,March 4", "a")[0]
    assert "same thing" in faults("slide,patient,subject\na,1,2", "a")[0]
    zone = ZoneInfo("Africa/Kigali")
    (one,) = read("slide,date\na,01/02/2026 10:00", "a", dates="day-first", zone=zone)
    assert one.taken_at == datetime(2026, 2, 1, 8, tzinfo=UTC)
    assert read("slide,WBC (10^9/L)\na,200", "a")[0].white_cells_per_ul == 200_000
    assert read("slide,WBC per µL\na,200", "a")[0].white_cells_per_ul == 200


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"patient\nP1",
        b"PK\3\4broken",
        b"\xd0\xcf\x11\xe0old",
        bytes(range(256)),
        b"a" * 5_000_001,
    ],
    ids=["empty", "no slides", "broken", "xls", "binary", "large"],
)
def test_a_file_that_is_no_manifest_is_refused(data):
    with pytest.raises(RuleError, match=r"column headed slide|cannot be read|too large"):
        read(data)
