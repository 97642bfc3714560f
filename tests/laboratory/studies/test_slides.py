"""A stored study's table, clearance and outlines, and how it keeps out of the laboratory's way."""

import csv
import io
import json
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.admin.study_export import export_study
from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.assurance.audits import next_audit
from malaria_core.laboratory.register.lines import RegisterFilter, count_lines
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.studies import clearance, outlines
from malaria_core.laboratory.studies.densities import Density, density_of
from malaria_core.laboratory.studies.enrolment import withdraw_study
from malaria_core.laboratory.studies.manifest import Described
from malaria_core.laboratory.studies.sheets import clearance_sheet, slide_sheet
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.laboratory.studies.stored import get_study, slides_of
from malaria_core.laboratory.worklist import patient_history, worklist
from malaria_core.records import Tile
from malaria_core.store.tables import now
from tests.support import (
    BOSS,
    FIRST,
    add,
    add_cells,
    agree_with_model,
    cell,
    correct,
    entry,
    field_of,
    findings,
    give,
    holding,
    set_settings,
    sign,
    specimen_with,
    study_with,
    thick_field,
    waiting,
)


def slides_in(store, name="T"):
    with store.read() as session:
        return slides_of(session, get_study(session, name))


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def rings(total):
    return {"uninfected": 500 - total, "ring": total}


def test_the_models_count_stands_beside_the_reviewed_one_and_unreviewed_is_not_zero(any_store):
    store = any_store
    cells = {"uninfected": 495, "ring": 3, "schizont": 1, "gametocyte": 1}
    measured = Described("s2", "=P1", "A", 0, red_cells_per_ul=4_000_000)
    slides = [(Described("s10"), cells), (measured, cells), (Described("s11"), rings(0))]
    _, reviewed, _ = study_with(store, "T", slides)
    give(store, waiting(store, reviewed)[0], "uninfected")
    assert slides_in(store)[0].progress == "Partly reviewed"
    agree_with_model(store, reviewed)
    sheet = slide_sheet(slides_in(store))
    first, unreviewed, unflagged = rows_of(sheet.csv())

    def both(figure):
        return first[f"model_{figure}"], first[f"reviewed_{figure}"]

    assert (first["slide"], first["patient"], first["state"]) == ("s2", "'=P1", "Reviewed")
    assert both("parasitized") == ("4", "3")
    assert both("parasitaemia_percent") == ("0.8", "0.6")
    assert both("per_ul") == ("32000", "24000")
    assert both("ring_percent") == ("60.0", "50.0")
    assert (first["reviewed_parasitaemia_low"], first["reviewed_parasitaemia_high"]) == (
        "0.1239",
        "1.7434",
    )
    assert (unreviewed["model_per_ul"], unreviewed["to_review"]) == ("40000", "5")
    for row in (unreviewed, unflagged):
        assert {value for name, value in row.items() if name.startswith("reviewed")} == {""}
    header, top, *_ = load_workbook(io.BytesIO(sheet.xlsx())).active.rows
    cell_of = {name.value: cell for name, cell in zip(header, top, strict=True)}
    assert (cell_of["patient"].data_type, cell_of["reviewed_per_ul"].value) == ("s", 24000)


def test_slides_stay_out_of_the_laboratorys_lists_and_a_culture_needs_no_patient_or_call(store):
    set_settings(store, second_read_share=1)
    slides = [(Described("c"), rings(25)), (Described("p", "P1"), rings(25))]
    culture, of_patient = study_with(store, "T", slides)
    for specimen_id in (culture, of_patient):
        agree_with_model(store, specimen_id)
        findings(store, specimen_id, species="falciparum")
    assert sign(store, culture).alerts == []
    with pytest.raises(RuleError, match="Telephone"):
        sign(store, of_patient)
    assert entry(store, culture).specimen.reads_due == 0
    assert next_audit(store, BOSS, whole_field=False) is None
    since = now() - timedelta(days=1)
    with store.read() as session:
        assert (worklist(session), count_lines(session, RegisterFilter())) == ([], 0)
        assert [one.specimen.id for one in worklist(session, "t/c")] == [culture]
        assert patient_history(session, "P1") == []
        assert not indicators.backlog(session)
        assert not indicators.turnaround_minutes(session, since)
        assert indicators.overrides(session, since).empty
        assert indicators.drift(session, since).empty
    assert verify_store(store).faults == []


def point(hours, per_ul):
    return clearance.Point(hours, Density("thin", per_ul, 0, 50))


@given(st.floats(1.5, 12), st.integers(3, 8))
def test_the_half_life_leaves_out_a_first_rise_and_a_recurrence(half_life, times):
    falling = [point(6 + 6 * step, 1e5 / 2 ** (6 * step / half_life)) for step in range(times)]
    points = [point(0, 4e4), *falling, point(60, 0), point(96, 1e-9), point(336, 9e5)]
    fit = clearance.fit_clearance(points)
    assert (fit.half_life, fit.points) == (pytest.approx(half_life), times)
    assert clearance.fit_clearance([*falling[:2], point(60, 0)]) is None


def test_clearance_by_arm_against_known_counts(store):
    start = now() - timedelta(days=9)
    courses = {
        "fast": ("A", {0: 16, 6: 4, 12: 1, 72: 0}),
        "slow": ("B", {0: 8, 24: 4, 48: 2, 72: 1}),
    }
    slides = [
        (
            Described(f"{patient}{hours}", patient, arm, taken_at=start + timedelta(hours=hours)),
            rings(total),
        )
        for patient, (arm, counts) in courses.items()
        for hours, total in counts.items()
    ]
    ids = study_with(store, "T", [*slides, (Described("untimed", "slow"), rings(1))])
    figures = ("reviewed_half_life_hours", "model_half_life_hours", "positive_on_day_3")

    def by_patient():
        rows = rows_of(clearance_sheet(slides_in(store)).csv())
        return [[row[name] for name in figures] for row in rows]

    assert by_patient() == [["", "3.0", ""], ["", "24.0", ""]]
    for specimen_id in ids:
        (agree_with_model if waiting(store, specimen_id) else sign)(store, specimen_id)
    assert by_patient() == [["3.0", "3.0", "False"], ["24.0", "24.0", "True"]]
    _, slow = clearance.arms_of(slides_in(store), reviewed=True)
    assert [(one.hours, round(one.density.per_ul)) for one in slow.medians] == [
        (0, 80_000),
        (24, 40_000),
        (48, 20_000),
        (72, 10_000),
    ]
    reasons = [clearance.why_left_out(one, reviewed=True) for one in slides_in(store)]
    assert list(filter(None, reasons)) == ["Its time is not known."]


@pytest.mark.parametrize(
    ("parasites", "film", "per_ul"), [(5, "thick", 10_000), (40, "thin", 20_000)]
)
def test_the_thick_film_gives_the_density_unless_it_is_too_heavy(store, parasites, film, per_ul):
    specimen_id = specimen_with(store, **rings(2))
    add(store, specimen_id, thick_field(1, leukocyte=4, parasite=parasites))
    assert density_of(Slide.of(entry(store, specimen_id)), reviewed=False)[:2] == (film, per_ul)


def test_parasites_among_too_few_cells_are_not_plotted_as_none(store):
    (specimen_id,) = study_with(
        store, "T", [(Described("s", "P", hours=72), {"uninfected": 9, "ring": 1})]
    )
    agree_with_model(store, specimen_id)
    (slide,) = slides_in(store)
    assert "Parasites were seen" in clearance.why_left_out(slide, reviewed=True)
    assert clearance.positive_on_day_3([slide]) is True


def test_outlines_carry_their_verdicts_in_both_formats(store):
    (specimen_id,) = study_with(store, "T", [(Described("s"), {"uninfected": 3, "ring": 2})])
    judged = waiting(store, specimen_id)[0]
    give(store, judged, "schizont")
    coco_file, zip_file = io.BytesIO(), io.BytesIO()
    with store.read() as session:
        outlines.study_coco(coco_file, session, get_study(session, "T"))
        outlines.study_geojson(zip_file, session, get_study(session, "T"))
    coco = json.loads(coco_file.getvalue())
    names = {one["id"]: one["name"] for one in coco["categories"]}
    found = {names[one["category_id"]]: one for one in coco["annotations"]}
    assert [one["id"] for one in coco["annotations"]] == [1, 2, 3, 4, 5]
    assert {name: one["attributes"]["reviewed"] for name, one in found.items()} == {
        "uninfected": False,
        "ring": False,
        "schizont": True,
    }
    assert (found["schizont"]["bbox"], found["schizont"]["area"]) == (
        [judged.x - 9, judged.y - 9, 18, 18],
        324,
    )
    archive = zipfile.ZipFile(zip_file)
    features = json.loads(archive.read(f"{coco['images'][0]['file_name']}.geojson"))["features"]
    (decided,) = (one for one in features if one["properties"]["objectType"] == "annotation")
    (ring,) = decided["geometry"]["coordinates"]
    assert (len(features), ring[0], ring[-1]) == (5, *[[judged.x - 9, judged.y - 9]] * 2)
    assert decided["properties"]["classification"]["name"] == "schizont"
    assert decided["properties"]["metadata"]["model_label"] == "ring"


def test_a_scans_outlines_keep_a_parasite_at_its_edge(store):
    (specimen_id,) = study_with(store, "T", [(Described("s"), {})])
    cells = [cell(100, 100), cell(12, 60, "ring", edge=True)]
    add(store, specimen_id, replace(field_of(cells), tile=Tile("a scan", 0, 500, 900, 900, 50)))
    give(store, waiting(store, specimen_id)[0], "ring")
    file = io.BytesIO()
    with store.read() as session:
        outlines.study_coco(file, session, get_study(session, "T"))
    found = json.loads(file.getvalue())["annotations"]
    assert [(one["bbox"][:2], one["attributes"]["verdict"]) for one in found] == [
        ([91, 591], None),
        ([3, 551], "ring"),
    ]


def test_an_export_codes_the_new_columns_and_gives_no_count_that_nobody_reviewed(store, tmp_path):
    study_with(
        store, "Secret trial", [(Described("Secret slide", "Secret", "Secret arm", 50), rings(2))]
    )
    routine = register(
        store, "first", "A", "P", age_months=437, sex="female", pregnant=True, ward="Secret ward"
    )
    add_cells(store, routine, **rings(1))
    agree_with_model(store, routine)
    export_study(store, BOSS, tmp_path / "all.zip", outlines=True)
    assert b"Secret" not in (tmp_path / "all.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        patient, slide = sorted(
            rows_of(archive.read("specimens.csv")), key=lambda row: row["study"]
        )
        pictures = {one["file_name"] for one in json.loads(archive.read("coco.json"))["images"]}
        assert len(pictures & set(archive.namelist())) == 2
    assert (slide["parasitized"], slide["day"], len(slide["arm"])) == ("", "2", 12)
    assert (patient["parasitized"], patient["age_group"], patient["sex"]) == (
        "1",
        "15 years or more",
        "female",
    )
    assert not {"age_months", "pregnant", "ward"} & patient.keys()
    assert (
        export_study(store, BOSS, tmp_path / "one.zip", identified=True, study="secret TRIAL") == 1
    )
    assert b"Secret arm" in (tmp_path / "one.zip").read_bytes()


def test_a_correction_keeps_the_patient_within_the_study_and_a_study_can_be_withdrawn(store):
    slides = [(Described("a", "P1"), rings(1)), (Described("b"), rings(1))]
    first, second = study_with(store, "T", slides)
    correct(store, second, patient="p1")
    assert entry(store, second).specimen.patient == entry(store, first).specimen.patient == "T/P1"
    with pytest.raises(RuleError, match="supervisor"):
        withdraw_study(store, FIRST, "T", "The wrong folder")
    withdraw_study(store, BOSS, "T", "The wrong folder")
    assert [(one.progress, one.model) for one in slides_in(store)] == [("Void", {})] * 2
    with pytest.raises(RuleError, match="withdrawn"):
        study_with(store, "t", slides)


def test_a_studys_patient_is_erased_under_the_studys_name(store):
    study_with(store, "T", [(Described("Gone-slide", "Gone", "Gone-arm", 0), rings(1))])
    with pytest.raises(RuleError, match="T/Gone"):
        erase_patient(store, BOSS, "gone", "Asked for")
    erased = erase_patient(store, BOSS, "T/Gone", "Asked for")
    assert any("study's folder" in line for line in erased.kept())
    assert slides_in(store) == []
    assert not holding(store, "Gone")
